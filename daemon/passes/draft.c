#include "daemon/passes/draft.h"

#include "daemon/ops/linear/fused_convolution.h"

static void add_input(struct draft *draft, struct tensor *tensor)
{
    struct tensor **inputs =
        pool_grow(&draft->pool, draft->inputs, draft->input_count, sizeof(struct tensor *));
    draft->failed |= !inputs;
    if (inputs)
        (draft->inputs = inputs)[draft->input_count++] = tensor;
}

static void add_block(struct draft *draft, const struct separable_block *block)
{
    struct separable_block *blocks =
        pool_grow(&draft->pool, draft->blocks, draft->block_count, sizeof(*blocks));
    draft->failed |= !blocks;
    if (blocks)
        (draft->blocks = blocks)[draft->block_count++] = *block;
}

void draft_begin(struct draft *draft, struct tensor *input, struct tensor *addend)
{
    add_input(draft, input);
    add_input(draft, addend);
    add_block(draft, &(struct separable_block){0});
}

void draft_add_chain(struct draft *draft, const struct node *chain)
{
    const struct separable_chain parts = separable_chain_of(chain);
    for (size_t i = draft->block_count ? CHAIN_CONSTANTS : 0; i < parts.input_count; i++)
        add_input(draft, parts.inputs[i]);
    for (size_t i = 0; i < parts.blocks.count; i++)
        add_block(draft, &parts.blocks.items[i]);
    draft->output = parts.output;
    draft->second_output = parts.second_output;
}

void draft_add_layer(struct draft *draft, const struct node *convolution)
{
    if (draft->failed)
        return;
    const struct convolution_operands operands = fused_operands_of(convolution);
    struct separable_block *block = &draft->blocks[draft->block_count - 1];
    *(block->layer_count == SECOND_LAYER ? &draft->second_output : &draft->output) =
        convolution->outputs[0];
    block->layers[block->layer_count++] =
        (struct separable_layer){operands.params, operands.bias, tensor_detached(operands.output)};
    if (operands.residual.addend) {
        block->add = operands.residual.params;
        block->sum = tensor_detached(operands.residual.sum);
        block->result_first = operands.residual.result_first;
    }
    add_input(draft, convolution->inputs[1]);
    if (operands.bias)
        add_input(draft, convolution->inputs[2]);
}

static bool make_node(struct draft *draft, struct graph *graph, struct node *kept,
                      struct node *absorbed, struct status *status)
{
    struct separable_blocks *params = pool_alloc(&graph->pool, 1, sizeof(*params));
    const struct separable_block *blocks =
        pool_copy(&graph->pool, draft->blocks, draft->block_count * sizeof(*blocks));
    struct binding *inputs = pool_alloc(&draft->pool, draft->input_count, sizeof(*inputs));
    if (!params || !blocks || !inputs)
        return status_out_of_memory(status);
    *params = (struct separable_blocks){blocks, draft->block_count};
    for (size_t i = 0; i < draft->input_count; i++)
        inputs[i] = (struct binding){op_separable.inputs[min64((int64_t)i, CHAIN_CONSTANTS)].role,
                                     draft->inputs[i]};
    const struct node_spec spec = {
        .name = kept->name,
        .op = &op_separable,
        .params = params,
        .inputs = {inputs, draft->input_count},
        .outputs = BINDINGS({"output", draft->output}, {"second_output", draft->second_output}),
    };
    graph_remove_node(graph, absorbed);
    return graph_replace_node(graph, kept, &spec, status);
}

bool draft_offer(struct draft *draft, struct graph *graph, struct node *kept, struct node *absorbed,
                 struct plan *plan)
{
    const struct separable_chain chain = {{draft->blocks, draft->block_count},
                                          draft->inputs,
                                          draft->input_count,
                                          draft->output,
                                          draft->second_output};
    const bool succeeded = draft->failed
                               ? status_out_of_memory(&plan->status)
                               : !plan_may_merge(plan, "separable", &chain) ||
                                     make_node(draft, graph, kept, absorbed, &plan->status);
    pool_free(&draft->pool);
    return succeeded;
}
