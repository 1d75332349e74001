#include "daemon/passes/draft.h"

#include "daemon/passes/merge.h"

bool draft_offer(struct separable_chain draft, struct graph *graph, struct node *kept,
                 struct node *absorbed, struct plan *plan)
{
    if (!plan_may_merge(plan, "separable", &draft))
        return true;
    const struct node *layers[MAX_CHAIN_BLOCKS * MAX_LAYERS];
    memcpy(layers, draft.blocks, draft.count * sizeof(*draft.blocks));
    const struct separable_block *last = &draft.blocks[draft.count - 1];
    draft.blocks = pool_copy(&graph->pool, draft.blocks, draft.count * sizeof(*draft.blocks));
    const struct node_spec spec = {
        .op = &op_separable,
        .params = draft.blocks ? pool_copy(&graph->pool, &draft, sizeof(draft)) : NULL,
        .outputs = BINDINGS({"output", separable_result(last, POINTWISE_LAYER)},
                            {"second_output", separable_result(last, SECOND_LAYER)}),
    };
    graph_remove_node(graph, absorbed);
    return merge_layers(graph, kept, spec, layers, (size_t)draft.count * MAX_LAYERS, &plan->status);
}
