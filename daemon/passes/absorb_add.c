// An 8-bit add of equal shapes becomes part of the output stage of a conv2d that it reads, with
// any zeros that lengthen the other addend's channels. They take the add's place, where both
// addends exist.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/patterns.h"

static bool absorb(struct graph *graph, struct node *add, int side, struct status *status)
{
    struct node *convolution = add->inputs[side]->writer;
    struct fused_convolution *params = pool_alloc(&graph->pool, 1, sizeof(*params));
    if (!params)
        return status_out_of_memory(status);
    *params = convolution->op == &op_conv2d_map
                  ? *(const struct fused_convolution *)convolution->params
                  : (struct fused_convolution){.convolution = convolution->params,
                                               .result = tensor_detached(add->inputs[side])};
    params->add = add->params;
    params->result_first = side == 0;
    struct tensor *addend =
        has_groups(convolution) ? add->inputs[!side] : take_unpadded(graph, add->inputs[!side]);
    const struct node_spec spec = {
        .name = convolution->name,
        .op = &op_conv2d_add,
        .params = params,
        .inputs = BINDINGS({"input", convolution->inputs[0]}, {"weights", convolution->inputs[1]},
                           {"bias", convolution->inputs[2]}, {"addend", addend}),
        .outputs = BINDINGS({"output", add->outputs[0]}),
    };
    graph_remove_node(graph, convolution);
    return graph_replace_node(graph, add, &spec, status);
}

bool absorb_add(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_add || !stage_can_add(node, plan))
        return true;
    for (int side = 1; side >= 0; side--) {
        const struct node *convolution = sole_writer(node->inputs[side], &op_conv2d)
                                             ?: sole_writer(node->inputs[side], &op_conv2d_map);
        if (convolution &&
            fused_operands_of(convolution).params->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC)
            return absorb(graph, node, side, &plan->status);
    }
    return true;
}
