// An add, a sub or a mul between dequantize and quantize reads and writes the bytes itself. It
// rounds as ONNX Runtime does when it merges the three, which can differ by a step close to a tie.
#include "daemon/passes/patterns.h"
#include "proto/fields.h"

struct tensor *integer_arithmetic(struct composer *composer, const struct node *node)
{
    const struct tensor *input = node->inputs[0], *output = node->outputs[0];
    const struct node *pair =
        quantizes(node) ? sole_writer(input, &op_add) ?: sole_writer(input, &op_sub) ?: sole_writer(input, &op_mul) : NULL;
    struct tensor *a = pair ? bytes_behind(pair->inputs[0]) : NULL,
                  *b = pair ? bytes_behind(pair->inputs[1]) : NULL;
    if (!a || !b || a->dtype != output->dtype || b->dtype != output->dtype)
        return NULL;
    Armcld__V1__ArithmeticParams *params = params_for_bytes(composer, pair, output);
    SET(*params, ties_to_even, true);
    composer->name = pair->name;
    return compose(composer, pair->op, params, output, TENSORS(a, b));
}
