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
    const struct tensor *input = node->inputs[CHAIN_INPUT], *addend = node->inputs[CHAIN_ADDEND];
    struct node *previous = input->writer;
    if (!previous || previous->op != &op_separable || (addend && addend->writer != previous))
        return true;
    const struct separable_chain before = separable_chain_of(previous);
    if (!is_read_only_by(before.output, node) || !is_read_only_by(before.second_output, node))
        return true;
    struct draft draft = {0};
    draft_add_chain(&draft, previous);
    draft_add_chain(&draft, node);
    if (!draft.failed) {
        draft.blocks[before.blocks.count].reads_second = input == before.second_output;
        draft.blocks[before.blocks.count].adds_second = addend == before.second_output;
    }
    return draft_offer(&draft, graph, node, previous, plan);
}
