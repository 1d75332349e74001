#include "daemon/passes/draft.h"

// With the layers out of the graph, what they pass to each other has no source.
static size_t bind_operands(const struct separable_chain *chain, struct binding *operands)
{
    size_t count = 0;
    for (int i = 0; i < chain->count * MAX_LAYERS; i++) {
        const struct node *layer = chain->blocks[i / MAX_LAYERS].layers[i % MAX_LAYERS];
        for (size_t place = 0; layer && place < layer->input_count; place++)
            if (layer->inputs[place] && tensor_has_source(layer->inputs[place]))
                operands[count++] = (struct binding){"operands", layer->inputs[place]};
    }
    return count;
}

bool draft_offer(struct separable_chain draft, struct graph *graph, struct node *kept,
                 struct node *absorbed, struct plan *plan)
{
    if (!plan_may_merge(plan, "separable", &draft))
        return true;
    draft.blocks = pool_copy(&graph->pool, draft.blocks, draft.count * sizeof(*draft.blocks));
    const struct separable_chain *chain = pool_copy(&graph->pool, &draft, sizeof(draft));
    if (!draft.blocks || !chain)
        return status_out_of_memory(&plan->status);
    graph_remove_node(graph, absorbed);
    struct node *next = TAILQ_NEXT(kept, link);
    graph_remove_node(graph, kept);

    struct binding operands[MAX_CHAIN_BLOCKS * MAX_LAYERS * MAX_PORTS];
    const struct separable_block *last = &chain->blocks[chain->count - 1];
    const struct node_spec spec = {
        .name = kept->name,
        .op = &op_separable,
        .params = chain,
        .inputs = {operands, bind_operands(chain, operands)},
        .outputs = BINDINGS({"output", separable_result(last, POINTWISE_LAYER)},
                            {"second_output", separable_result(last, SECOND_LAYER)}),
    };
    return graph_insert_helper(graph, next, kept, &spec, &plan->status);
}
