// Element-wise nodes between two 8-bit tensors, such as a logistic times its own input, become one
// byte_map, if nothing else reads what passes between them.
#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/tensor/byte_map.h"
#include "daemon/passes/pass.h"

// Goes back from the result. The front is what the steps so far read and do not write.
struct search {
    struct byte_map map;
    struct node *nodes[MAX_MAP_STEPS]; // of the graph: a byte_map among them has several steps
    size_t node_count;
    struct tensor *front[MAX_MAP_STEPS * MAX_PORTS];
    size_t uses[MAX_MAP_STEPS * MAX_PORTS], width;
};

static void note_use(struct search *search, struct tensor *tensor)
{
    size_t i = 0;
    while (i < search->width && search->front[i] != tensor)
        i++;
    if (i == search->width) {
        search->front[search->width++] = tensor;
        search->uses[i] = 0;
    }
    search->uses[i]++;
}

static bool take(struct search *search, struct node *node)
{
    const struct byte_map *inner = node->op == &op_byte_map ? node->params : NULL;
    const size_t count = inner ? inner->count : 1;
    if (!(inner || can_be_map_step(node)) || search->map.count + count > MAX_MAP_STEPS)
        return false;
    for (size_t i = 0; i < count; i++)
        search->map.steps[search->map.count++] = inner ? inner->steps[i] : node;
    search->nodes[search->node_count++] = node;
    for (size_t place = 0; place < node->input_count; place++)
        if (!is_fixed_operand(node, place))
            note_use(search, node->inputs[place]);
    return true;
}

static bool step_back(struct search *search)
{
    for (size_t i = 0; i < search->width; i++) {
        const struct tensor *tensor = search->front[i];
        if (!tensor->writer || tensor_reader_count(tensor) != search->uses[i] ||
            !take(search, tensor->writer))
            continue;
        search->width--;
        search->front[i] = search->front[search->width];
        search->uses[i] = search->uses[search->width];
        return true;
    }
    return false;
}

// Whether a convolution could take even a single step into its output stage.
static bool follows_convolution(const struct search *search)
{
    const struct tensor *source = search->front[0];
    return source->writer && is_convolution(source->writer) &&
           tensor_reader_count(source) == search->uses[0];
}

bool compose_maps(struct graph *graph, struct node *node, struct plan *plan)
{
    if (!can_be_map_step(node) || !dtype_in(node->outputs[0]->dtype, DTYPES_BYTES))
        return true;
    struct search search = {0};
    struct byte_map longest = {0};
    size_t node_count = 0;
    for (bool goes_on = take(&search, node); goes_on; goes_on = step_back(&search))
        if (search.width == 1 && dtype_in(search.front[0]->dtype, DTYPES_BYTES) &&
            (search.map.count > 1 || follows_convolution(&search))) {
            longest = search.map;
            longest.source = search.front[0];
            node_count = search.node_count;
        }
    if (!node_count)
        return true;

    struct byte_map *map = pool_alloc(&graph->pool, 1, sizeof(*map));
    if (!map)
        return status_out_of_memory(&plan->status);
    *map = longest;
    for (size_t i = 1; i < node_count; i++)
        graph_remove_node(graph, search.nodes[i]);
    const struct node_spec spec = {
        .name = node->name,
        .op = &op_byte_map,
        .params = map,
        .inputs = BINDINGS({"input", map->source}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    return graph_replace_node(graph, node, &spec, &plan->status);
}
