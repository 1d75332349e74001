// Floats that are only moved and then quantized are quantized first, if that brings the quantize to
// a node that it can merge with.
#include "daemon/passes/patterns.h"

enum { MAX_STEPS = 8 };

static size_t ways_up(const struct tensor *tensor, int steps)
{
    return steps < MAX_STEPS && tensor->writer && tensor_reader_count(tensor) == 1
               ? moved_inputs(tensor->writer)
               : 0;
}

// NOLINTBEGIN(misc-no-recursion): to MAX_STEPS
static bool leads_to_bytes(const struct tensor *tensor, int steps)
{
    for (size_t i = ways_up(tensor, steps); i-- > 0;)
        if (leads_to_bytes(tensor->writer->inputs[i], steps + 1))
            return true;
    return bytes_behind(tensor) || (tensor->writer && is_product(tensor->writer) &&
                                    bytes_behind(tensor->writer->inputs[0]));
}

static struct tensor *quantized(struct composer *composer, const struct node *quantize,
                                struct tensor *tensor, int steps)
{
    const size_t moved = ways_up(tensor, steps);
    if (!moved)
        return compose(composer, &op_quantize_to_even, NULL, quantize->outputs[0], TENSORS(tensor));
    const struct node *mover = tensor->writer;
    struct tensor **inputs =
        compose_copy(composer, mover->inputs, mover->input_count * sizeof(struct tensor *));
    for (size_t i = 0; i < moved; i++)
        inputs[i] = quantized(composer, quantize, inputs[i], steps + 1);
    composer->name = mover->name;
    return compose(composer, mover->op, mover->params, NULL,
                   (struct tensors){inputs, mover->input_count});
}
// NOLINTEND(misc-no-recursion)

struct tensor *hoist_quantize(struct composer *composer, const struct node *node)
{
    struct tensor *input = node->inputs[0];
    return quantizes(node) && ways_up(input, 0) && leads_to_bytes(input, 0)
               ? quantized(composer, node, input, 0)
               : NULL;
}
