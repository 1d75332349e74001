// A function of one 8-bit tensor moves up through reshapes and concatenations, if it then meets
// only convolutions and element-wise nodes, which take it in.
#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/tensor/byte_map.h"
#include "daemon/ops/tensor/concatenation.h"
#include "daemon/passes/compose.h"
#include "daemon/passes/pass.h"

// Each part gets a copy of the node, so the graph's growth is bounded too.
enum { MAX_VISITS = 48, MAX_TENSORS_PER_NODE = 8 };

static bool only_moves(const struct node *node)
{
    return node->op == &op_concatenation || is_reshape(node);
}

// NOLINTBEGIN(misc-no-recursion): the visits bound them
static bool can_absorb(const struct tensor *tensor, int *visits)
{
    const struct node *writer = tensor->writer;
    if (!writer || tensor_reader_count(tensor) != 1 || ++*visits > MAX_VISITS)
        return false;
    if (!only_moves(writer))
        return is_convolution(writer) || writer->op->is_elementwise;
    for (size_t i = 0; i < writer->input_count; i++)
        if (!same_encoding(writer->inputs[i], tensor) || !can_absorb(writer->inputs[i], visits))
            return false;
    return true;
}

// Makes `result` the map of `source`, which nothing else reads.
static bool map_into(struct graph *graph, const struct node *map, struct tensor *source,
                     struct tensor *result, struct status *status)
{
    struct node *writer = source->writer, *next = TAILQ_NEXT(writer, link);
    struct node_spec spec = {map->name, map->op, map->params, BINDINGS({"input", source}),
                             BINDINGS({"output", result})};
    if (!only_moves(writer))
        return graph_insert_helper(graph, next, map, &spec, status);

    struct binding *parts = pool_alloc(&graph->pool, writer->input_count, sizeof(*parts));
    if (!parts)
        return status_out_of_memory(status);
    for (size_t i = 0; i < writer->input_count; i++) {
        struct tensor description = tensor_detached(result);
        description.shape = writer->inputs[i]->shape;
        parts[i] = (struct binding){writer->input_ports[i]->role,
                                    graph_add_tensor(graph, &description, status)};
        if (!parts[i].tensor || !map_into(graph, map, writer->inputs[i], parts[i].tensor, status))
            return false;
    }
    spec = (struct node_spec){
        writer->name, writer->op, writer->params, {parts, writer->input_count}, spec.outputs};
    return graph_replace_node(graph, writer, &spec, status);
}
// NOLINTEND(misc-no-recursion)

bool hoist_map(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->input_count != 1 || !can_be_map_step(node))
        return true;
    struct tensor *source = node->inputs[0], *result = node->outputs[0];
    if (!dtype_in(source->dtype, DTYPES_QASYMM8) || !dtype_in(result->dtype, DTYPES_QASYMM8) ||
        !can_absorb(source, &(int){0}) || !only_moves(source->writer) ||
        graph->tensor_ids > MAX_TENSORS_PER_NODE * graph->node_ids)
        return true;
    graph_remove_node(graph, node);
    return map_into(graph, node, source, result, &plan->status);
}
