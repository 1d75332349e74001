// A pointwise convolution that reads a separable block becomes that block's second output.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/draft.h"

// Bounds the time spent on one node.
enum { MAX_BETWEEN = 64 };

static bool can_wait_for(const struct node *block, const struct node *second)
{
    const struct node *node = TAILQ_NEXT(block, link);
    for (int steps = 0; node != second && steps < MAX_BETWEEN; steps++) {
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] == block->outputs[0])
                return false;
        node = TAILQ_NEXT(node, link);
    }
    return node == second;
}

// Weights that a node makes, by a transpose or a cast, may not exist yet at the block's place.
static bool can_go_early(const struct node *second)
{
    for (size_t i = 1; i < second->input_count; i++)
        if (second->inputs[i] && second->inputs[i]->writer)
            return false;
    return true;
}

bool extend_separable(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *block = is_uncounted_conv2d(node) ? node->inputs[0]->writer : NULL;
    if (!block || block->op != &op_separable || block->outputs[1])
        return true;
    struct separable_block longer = *((const struct separable_chain *)block->params)->blocks;
    longer.layers[SECOND_LAYER] = node;
    const struct separable_chain draft = {&longer, 1};
    if (can_go_early(node))
        return draft_offer(draft, graph, block, node, plan);
    return !can_wait_for(block, node) || draft_offer(draft, graph, node, block, plan);
}
