// A sparse tensor is a tree with a level for each axis, and one more for each axis that is cut into
// blocks. A level has every child of each node, or lists those that are there.
#include "daemon/import/tflite/sparse.h"

#include <string.h>

enum { MAX_LEVELS = 2 * MAX_RANK };

struct tree {
    struct table table;
    size_t depth;
    struct level {
        int64_t size, stride; // in the dense tensor's elements
        bool is_listed;
        struct vector segments, indices;
    } levels[MAX_LEVELS];
    struct vector values;
    size_t next_value;
    int64_t visits_left; // a damaged file could list the same children again and again
    uint8_t *dense;
};

static void require(const struct tree *tree, bool holds, const char *rule)
{
    if (!holds)
        reader_damaged(tree->table.reader, tree->table.position, "in a sparse tensor, %s", rule);
}

static struct vector read_list(const struct tree *tree, struct table level, unsigned field)
{
    const int type = table_byte(level, field);
    require(tree, type >= 1 && type <= 3, "a list must be of int32, uint16 or uint8");
    return table_vector(table_child(level, field + 1), 0, 8U >> type);
}

static int64_t list_entry(const struct tree *tree, struct vector list, int64_t index)
{
    require(tree, (uint64_t)index < list.count, "a list is too short");
    return (int64_t)load_unsigned(vector_bytes(list) + (size_t)index * list.item_size,
                                  list.item_size);
}

static void read_levels(struct tree *tree, const struct shape *shape)
{
    const struct vector order = table_vector(tree->table, SPARSITY_ORDER, 4);
    const struct vector blocked = table_vector(tree->table, SPARSITY_BLOCK_MAP, 4);
    const struct vector tables = table_vector(tree->table, SPARSITY_LEVELS, 4);
    const size_t rank = (size_t)shape->rank;
    tree->depth = order.count;
    require(tree,
            blocked.count <= rank && order.count == rank + blocked.count &&
                tables.count == order.count,
            "each axis and each block needs one level");

    struct level *of_axis[MAX_LEVELS] = {0};
    for (size_t i = 0; i < tree->depth; i++) {
        const int64_t axis = vector_integer(order, i);
        require(tree, (uint64_t)axis < tree->depth && !of_axis[axis],
                "the order must name each level once");
        const struct table table = vector_table(tables, (int64_t)i, "level");
        struct level *level = of_axis[axis] = &tree->levels[i];
        level->size = axis < shape->rank ? shape->dims[axis] : table_int(table, LEVEL_DENSE_SIZE);
        level->stride = shape_product(shape, (int)axis + 1, shape->rank);
        level->is_listed = table_byte(table, LEVEL_FORMAT);
        if (level->is_listed) {
            level->segments = read_list(tree, table, LEVEL_SEGMENTS);
            level->indices = read_list(tree, table, LEVEL_INDICES);
        }
    }
    for (size_t i = 0; i < blocked.count; i++) {
        const int64_t axis = vector_integer(blocked, i);
        struct level *block = of_axis[rank + i];
        require(tree,
                (uint64_t)axis < rank && block->size > 0 && of_axis[axis]->size % block->size == 0,
                "a block's size must divide its axis");
        block->stride = of_axis[axis]->stride;
        of_axis[axis]->size /= block->size;
        of_axis[axis]->stride *= block->size;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): it goes at most MAX_LEVELS deep
static void visit(struct tree *tree, size_t depth, int64_t node, int64_t offset)
{
    require(tree, tree->visits_left-- > 0, "no element may be listed twice");
    if (depth == tree->depth) {
        const size_t size = tree->values.item_size;
        require(tree, tree->next_value < tree->values.count, "each listed element needs a value");
        memcpy(tree->dense + (size_t)offset * size,
               vector_bytes(tree->values) + tree->next_value++ * size, size);
        return;
    }
    const struct level *level = &tree->levels[depth];
    const int64_t first =
        level->is_listed ? list_entry(tree, level->segments, node) : node * level->size;
    const int64_t end =
        level->is_listed ? list_entry(tree, level->segments, node + 1) : first + level->size;
    for (int64_t child = first; child < end; child++) {
        const int64_t index =
            level->is_listed ? list_entry(tree, level->indices, child) : child - first;
        require(tree, index < level->size, "an index is out of range");
        visit(tree, depth + 1, child, offset + index * level->stride);
    }
}

const void *expand_sparse(struct importer *importer, struct table sparsity,
                          const struct shape *shape, struct vector values)
{
    const int64_t count = shape_elements(shape);
    struct tree tree = {.table = sparsity, .values = values};
    tree.dense = import_alloc(importer, (size_t)clamp64(count, 1, INT32_MAX), values.item_size);
    if (count > INT32_MAX)
        reader_fail(&importer->reader, STATUS_LIMIT,
                    "a sparse tensor has shape %s; the limit is %d elements",
                    shape_text(shape).text, INT32_MAX);
    if (count) {
        read_levels(&tree, shape);
        tree.visits_left = count * (int64_t)(tree.depth + 1);
        visit(&tree, 0, 0, 0);
    }
    return tree.dense;
}
