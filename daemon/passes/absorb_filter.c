// A pointwise convolution of floats takes in the depthwise one that it reads.
#include "daemon/ops/linear/filtered.h"
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/merge.h"
#include "daemon/passes/pass.h"

bool absorb_filter(struct graph *graph, struct node *node, struct plan *plan)
{
    const bool is_plain = node->op == &op_conv2d && !node->inputs[3];
    if ((!is_plain && node->op != &op_conv2d_floats) || node->outputs[0]->dtype != DTYPE_F32 ||
        node->outputs[0]->rows || plan->options.in_half)
        return true;
    struct node *depthwise = sole_writer(node->inputs[0], &op_depthwise_conv2d);
    const struct filtered params = {depthwise, node};
    if (!depthwise || !plan_may_merge(plan, "filtered", &params))
        return true;

    const struct node_spec spec = {.op = &op_filtered,
                                   .params = pool_copy(&graph->pool, &params, sizeof(params)),
                                   .outputs = BINDINGS({"output", node->outputs[0]})};
    graph_remove_node(graph, depthwise);
    return merge_layers(graph, node, spec, (const struct node *[]){depthwise, node}, 2,
                        &plan->status);
}
