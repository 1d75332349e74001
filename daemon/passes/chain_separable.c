// A separable block joins the chain before it, if it reads only that and nothing else does.
#include "daemon/passes/draft.h"

static bool is_read_only_by(const struct tensor *tensor, const struct node *node)
{
    if (!tensor)
        return true;
    const struct use *use;
    LIST_FOREACH (use, &tensor->readers, link)
        if (use->node != node)
            return false;
    return !tensor->exports;
}

bool chain_separable(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_separable)
        return true;
    const struct separable_block *own = ((const struct separable_chain *)node->params)->blocks;
    const struct tensor *addend = separable_addend(own);
    struct node *previous = separable_input(own)->writer;
    if (!previous || previous->op != &op_separable || is_gated(own) ||
        (addend && addend->writer != previous))
        return true;
    const struct separable_chain *before = previous->params;
    if (before->count == MAX_CHAIN_BLOCKS || !is_read_only_by(previous->outputs[0], node) ||
        !is_read_only_by(previous->outputs[1], node))
        return true;
    struct separable_block blocks[MAX_CHAIN_BLOCKS];
    memcpy(blocks, before->blocks, before->count * sizeof(*blocks));
    blocks[before->count] = *own;
    return draft_offer((struct separable_chain){blocks, before->count + 1}, graph, node, previous,
                       plan);
}
