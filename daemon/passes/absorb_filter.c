// A pointwise convolution of floats takes in the depthwise one that it reads.
#include "daemon/ops/linear/filtered.h"
#include "daemon/ops/linear/fused_convolution.h"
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

    struct binding operands[2 * MAX_PORTS];
    size_t count = 0;
    for (size_t i = 0; i < depthwise->input_count; i++)
        if (depthwise->inputs[i])
            operands[count++] = (struct binding){"operands", depthwise->inputs[i]};
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i])
            operands[count++] = (struct binding){"operands", node->inputs[i]};
    const struct node_spec spec = {
        .name = node->name,
        .op = &op_filtered,
        .params = pool_copy(&graph->pool, &params, sizeof(params)),
        .inputs = {operands, count},
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    if (!spec.params)
        return status_out_of_memory(&plan->status);
    graph_remove_node(graph, depthwise);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
