#include "daemon/ops/linear/separable.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"

struct separable_chain separable_chain_of(const struct node *node)
{
    return (struct separable_chain){*(const struct separable_blocks *)node->params, node->inputs,
                                    node->input_count, node->outputs[0], node->outputs[1]};
}

const struct tensor *separable_output(const struct separable_block *block)
{
    return block->add ? &block->sum : &block->layers[POINTWISE_LAYER].result;
}

const struct tensor *separable_second_output(const struct separable_block *block)
{
    return block->layer_count > SECOND_LAYER ? &block->layers[SECOND_LAYER].result : NULL;
}

static const struct tensor *given_by(const struct separable_block *block, bool second)
{
    return second ? separable_second_output(block) : separable_output(block);
}

bool separable_read(const struct separable_chain *chain, size_t index, size_t *constant,
                    struct convolution layers[MAX_LAYERS], struct status *status)
{
    const struct separable_block *block = &chain->blocks.items[index];
    const struct tensor *inputs[MAX_LAYERS] = {
        index ? given_by(block - 1, block->reads_second) : chain->inputs[CHAIN_INPUT],
        &block->layers[DEPTHWISE_LAYER].result, separable_output(block)};
    for (int i = 0; i < MAX_LAYERS && i < block->layer_count; i++) {
        const struct separable_layer *layer = &block->layers[i];
        struct convolution_operands operands = {
            .params = layer->params, .input = inputs[i], .output = &layer->result};
        operands.weights = chain->inputs[(*constant)++];
        operands.bias = layer->has_bias ? chain->inputs[(*constant)++] : NULL;
        if (i == POINTWISE_LAYER && block->add)
            operands.residual = (struct residual){index ? given_by(block - 1, block->adds_second)
                                                        : chain->inputs[CHAIN_ADDEND],
                                                  &block->sum, block->add, block->result_first};
        if (!(i == DEPTHWISE_LAYER ? depthwise_read : conv2d_read)(&layers[i], operands, status))
            return false;
    }
    return true;
}

// The nodes that it stands for have passed their checks.
static bool check(struct node *node, struct status *status)
{
    const struct separable_chain chain = separable_chain_of(node);
    const struct tensor *addend = chain.inputs[CHAIN_ADDEND];
    struct tensor *rows = chain.inputs[CHAIN_INPUT]->rows;
    if (addend && !share_rows(addend, &rows, status))
        return false;
    for (size_t i = 0; i < node->output_count && node->outputs[i]; i++) {
        node->outputs[i]->shape = given_by(&chain.blocks.items[chain.blocks.count - 1], i)->shape;
        node->outputs[i]->rows = rows;
    }
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    const struct separable_chain chain = separable_chain_of(node);
    plan_choose(plan, "separable", &chain);
}

const struct op op_separable = {
    .name = "separable",
    .inputs = {{.role = "input", .variable_rows = true},
               {.role = "addend", .optional = true, .variable_rows = true},
               {.role = "constants", .repeats = true}},
    .outputs = {{.role = "output"}, {.role = "second_output", .optional = true}},
    .check = check,
    .lower = lower,
};
