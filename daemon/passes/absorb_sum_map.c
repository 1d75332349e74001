// A byte_map becomes part of the output stage of a conv2d whose add it reads, unless that stage
// already has a table.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/pass.h"

bool absorb_sum_map(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *sum =
        node->op == &op_byte_map ? sole_writer(node->inputs[0], &op_conv2d_add) : NULL;
    if (!sum)
        return true;
    struct fused_convolution params = *(const struct fused_convolution *)sum->params;
    if (params.map)
        return true;
    params.map = node->params;
    params.mapped_sum = node->inputs[0];
    const struct node_spec spec = {
        .name = sum->name,
        .op = &op_conv2d_add,
        .params = pool_copy(&graph->pool, &params, sizeof(params)),
        .inputs = BINDINGS({"input", sum->inputs[0]}, {"weights", sum->inputs[1]},
                           {"bias", sum->inputs[2]}, {"addend", sum->inputs[ADDEND_PLACE]}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    if (!spec.params)
        return status_out_of_memory(&plan->status);
    graph_remove_node(graph, sum);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
