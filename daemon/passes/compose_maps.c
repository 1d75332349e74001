// Element-wise nodes between two 8-bit tensors, such as a logistic times its own input, become one
// byte_map, if nothing else reads what passes between them.
#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/tensor/byte_map.h"
#include "daemon/passes/cone.h"
#include "daemon/passes/pass.h"

static bool take_steps(struct node *node, void *context)
{
    struct byte_map *map = context;
    const struct byte_map *inner = node->op == &op_byte_map ? node->params : NULL;
    const size_t count = inner ? inner->count : 1;
    if (!(inner || can_be_map_step(node)) || map->count + count > MAX_MAP_STEPS)
        return false;
    for (size_t i = 0; i < count; i++)
        map->steps[map->count++] = inner ? inner->steps[i] : node;
    return true;
}

static bool varies(const struct node *node, size_t place)
{
    return !is_fixed_operand(node, place);
}

// Whether the node before could take even a single step into its own kernel.
static bool could_be_absorbed(const struct cone *cone)
{
    const struct tensor *source = cone->front[0];
    return source->writer &&
           (is_convolution(source->writer) || source->writer->op == &op_softmax ||
            source->writer->op == &op_add) &&
           tensor_reader_count(source) == cone->uses[0];
}

bool compose_maps(struct graph *graph, struct node *node, struct plan *plan)
{
    if (!can_be_map_step(node) || !dtype_in(node->outputs[0]->dtype, DTYPES_BYTES))
        return true;
    struct byte_map map = {0}, longest = {0};
    struct cone cone = {take_steps, varies, .context = &map};
    size_t node_count = 0;
    for (bool goes_on = cone_start(&cone, node); goes_on; goes_on = cone_grow(&cone))
        if (cone.width == 1 && dtype_in(cone.front[0]->dtype, DTYPES_BYTES) &&
            (map.count > 1 || could_be_absorbed(&cone))) {
            longest = map;
            longest.source = cone.front[0];
            node_count = cone.count;
        }
    if (!node_count)
        return true;

    const struct node_spec spec = {
        .name = node->name,
        .op = &op_byte_map,
        .params = pool_copy(&graph->pool, &longest, sizeof(longest)),
        .inputs = BINDINGS({"input", longest.source}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    return spec.params ? cone_replace(&cone, node_count, graph, &spec, &plan->status)
                       : status_out_of_memory(&plan->status);
}
