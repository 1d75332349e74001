// A pointwise convolution and the depthwise one or the gate that it reads become one separable
// block.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/draft.h"

bool pair_separable(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *first = is_uncounted_conv2d(node) ? node->inputs[0]->writer : NULL;
    if (!first || tensor_reader_count(node->inputs[0]) != 1)
        return true;
    const struct separable_block block = {{first, node}};
    return draft_offer((struct separable_chain){&block, 1}, graph, node, first, plan);
}
