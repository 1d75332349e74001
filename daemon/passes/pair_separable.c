// A depthwise_conv2d and the pointwise convolution that reads it become one separable block.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/draft.h"

bool pair_separable(struct graph *graph, struct node *node, struct plan *plan)
{
    const bool adds = node->op == &op_conv2d_add;
    struct node *depthwise =
        adds || node->op == &op_conv2d ? sole_writer(node->inputs[0], &op_depthwise_conv2d) : NULL;
    if (!depthwise)
        return true;
    struct draft draft = {0};
    draft_begin(&draft, depthwise->inputs[0], adds ? node->inputs[ADDEND_PLACE] : NULL);
    draft_add_layer(&draft, depthwise);
    draft_add_layer(&draft, node);
    return draft_offer(&draft, graph, node, depthwise, plan);
}
