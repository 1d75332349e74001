// A pointwise conv2d that reads a separable block becomes that block's second output.
#include "daemon/passes/draft.h"

bool extend_separable(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *block = node->op == &op_conv2d ? node->inputs[0]->writer : NULL;
    if (!block || block->op != &op_separable || separable_chain_of(block).second_output)
        return true;
    struct draft draft = {0};
    draft_add_chain(&draft, block);
    draft_add_layer(&draft, node);
    return draft_offer(&draft, graph, block, node, plan);
}
