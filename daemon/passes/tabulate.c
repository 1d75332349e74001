// Whatever is quantized after element-wise steps from one 8-bit tensor is a look-up in a table. If
// that would change nothing, it is the tensor itself.
#include "daemon/passes/fold.h"
#include "daemon/passes/patterns.h"

enum { MAX_STEPS = 24 };

struct trial {
    struct tensor *source; // NULL until it is met
    uint8_t byte;
    int steps;
};

static int32_t as_stored(uint8_t byte, const struct tensor *encoding)
{
    return dtype_info(encoding->dtype)->min < 0 ? (int8_t)byte : byte;
}

// NOLINTBEGIN(misc-no-recursion): to MAX_STEPS
static bool byte_of(struct trial *trial, struct tensor *tensor, uint8_t *byte)
{
    const struct node *earlier = written_by(tensor, &op_look_up);
    if (earlier && earlier->inputs[1]->data && trial->steps++ < MAX_STEPS) {
        if (!byte_of(trial, earlier->inputs[0], byte))
            return false;
        *byte = ((const uint8_t *)earlier->inputs[1]->data)[*byte];
        return true;
    }
    *byte = trial->byte;
    trial->source = trial->source ?: tensor;
    return trial->source == tensor;
}

static bool evaluate(struct trial *trial, const struct tensor *tensor, double *value)
{
    if (tensor->dtype != DTYPE_F32 || trial->steps++ >= MAX_STEPS)
        return false;
    if (tensor_elements(tensor) == 1 && real_constant(tensor, 0, value)) {
        *value = (float)*value;
        return true;
    }
    struct tensor *bytes = bytes_behind(tensor);
    uint8_t byte = 0;
    if (bytes) {
        const bool follows = byte_of(trial, bytes, &byte);
        *value = (float)(as_stored(byte, bytes) - bytes->zero_point) * tensor_scale(bytes, 0);
        return follows;
    }
    const struct node *node = tensor->writer;
    double a = 0, b = 0;
    return node && node->op->is_elementwise && evaluate(trial, node->inputs[0], &a) &&
           (node->input_count == 1 || evaluate(trial, node->inputs[1], &b)) &&
           fold_combine(node, a, b, value);
}
// NOLINTEND(misc-no-recursion)

struct tensor *tabulate(struct composer *composer, const struct node *node)
{
    if (!quantizes(node))
        return NULL;
    const struct tensor *output = node->outputs[0];
    struct tensor *source = bytes_behind(node->inputs[0]);
    if (source && same_encoding(source, output))
        return source;
    uint8_t table[256];
    bool changes = false;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct trial trial = {.byte = (uint8_t)i};
        double value = 0;
        if (!evaluate(&trial, node->inputs[0], &value) || !(source = trial.source))
            return NULL;
        table[i] = (uint8_t)stored_even((float)value, output);
        changes |= table[i] != i;
    }
    if (changes || source->dtype != output->dtype) {
        struct tensor *constant = compose_constant(composer, output, SHAPE(256),
                                                   compose_copy(composer, table, sizeof(table)));
        source = compose(composer, &op_look_up, NULL, output, TENSORS(source, constant));
    }
    return compose_reshape(composer, compose_relabel(composer, source, output), output->shape);
}
