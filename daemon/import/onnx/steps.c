#include "daemon/import/onnx/steps.h"

#include <math.h>

void refuse_length(struct onnx_node *node)
{
    onnx_unsupported(node, "that works so on a size that depends on the data");
}

struct value value_table(struct onnx_node *node, enum dtype dtype, struct shape shape,
                         const void *data)
{
    return value_of(compose_constant(&node->composer, PLAIN(dtype), shape, data));
}

struct value value_scalar(struct onnx_node *node, enum dtype dtype, double number)
{
    const struct dtype_info *type = dtype_info(dtype);
    union {
        float real;
        int64_t whole;
    } element = {.whole = 0};
    if (dtype == DTYPE_F32)
        element.real = (float)number;
    else
        element.whole = number >= (double)type->max  ? type->max
                        : number > (double)type->min ? (int64_t)number
                                                     : type->min;
    return value_table(node, dtype, (struct shape){0},
                       compose_copy(&node->composer, &element, sizeof(element)));
}

struct value value_places(struct onnx_node *node, enum dtype dtype, int64_t count, int axis,
                          int rank)
{
    int32_t *places = onnx_alloc(node, count, sizeof(*places));
    for (int32_t i = 0; i < count; i++)
        places[i] = i;
    return value_cast(
        node, value_along(node, value_table(node, DTYPE_S32, SHAPE(count), places), axis, rank),
        dtype);
}

struct value value_raw_step(struct onnx_node *node, const struct op *op, const void *params,
                            const struct tensor *encoding, struct values inputs)
{
    struct tensor **tensors = onnx_alloc(node, (int64_t)inputs.count, sizeof(struct tensor *));
    bool varies = false;
    for (size_t i = 0; i < inputs.count; i++) {
        tensors[i] = inputs.items[i].tensor;
        varies |= inputs.items[i].length != NULL;
    }
    struct value result = value_of(
        compose(&node->composer, op, params, encoding, (struct tensors){tensors, inputs.count}));
    if (!varies)
        result.sizes = sizes_after(node, result.tensor->writer, inputs);
    return result;
}

struct value value_step(struct onnx_node *node, const struct op *op, const void *params,
                        const struct tensor *encoding, unsigned free_axes, struct values inputs)
{
    const struct value first = inputs.items[0];
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i].length && (i || !(free_axes >> first.axis & 1)))
            refuse_length(node);
    struct value result = value_raw_step(node, op, params, encoding, inputs);
    result.length = first.length;
    result.axis = first.axis;
    return result;
}

// With no more room than the length needs. A fixed operand must broadcast along that axis.
static struct value fit_operand(struct onnx_node *node, struct value x, const struct length *length,
                                int from_end)
{
    const int axis = value_rank(x) - from_end;
    if (x.length ? x.axis != axis : axis >= 0 && value_shape(x)->dims[axis] != 1)
        refuse_length(node);
    return x.length ? value_slice(node, x, axis, (struct cut){0, length->most, 1}) : x;
}

struct value value_map(struct onnx_node *node, const struct op *op, const void *params,
                       const struct tensor *encoding, struct values inputs)
{
    struct value *operands =
        compose_copy(&node->composer, inputs.items, inputs.count * sizeof(*operands));
    struct length *length = NULL;
    int from_end = 0;
    for (const struct value *x = operands; x < operands + inputs.count; x++) {
        if (x->length) {
            length = length_shared(length ?: x->length, x->length);
            from_end = value_rank(*x) - x->axis;
        }
    }
    for (size_t i = 0; length && i < inputs.count; i++)
        operands[i] = fit_operand(node, operands[i], length, from_end);
    struct value result =
        value_raw_step(node, op, params, encoding, (struct values){operands, inputs.count});
    result.length = length;
    result.axis = length ? value_rank(result) - from_end : 0;
    return result;
}

struct value value_unary(struct onnx_node *node, const struct op *op, struct value x)
{
    return value_map(node, op, NULL, NULL, VALUES(x));
}

struct value value_binary(struct onnx_node *node, const struct op *op, struct value a,
                          struct value b)
{
    return value_map(node, op, NULL,
                     op->outputs[0].dtypes == DTYPE_BIT(BOOL) ? PLAIN(DTYPE_BOOL) : NULL,
                     VALUES(a, b));
}

struct value value_with(struct onnx_node *node, const struct op *op, struct value x, double number)
{
    if (op == &op_mul || op == &op_div ? number == 1
                                       : (op == &op_add || op == &op_sub) && number == 0)
        return x;
    return value_binary(node, op, x, value_scalar(node, x.tensor->dtype, number));
}

struct value value_clamp(struct onnx_node *node, struct value x, float low, float high)
{
    void *params = onnx_params(node, &op_clamp);
    params_set_clamp(
        params, compose_copy(&node->composer, (float[]){fminf(low, high), high}, sizeof(float[2])));
    return value_map(node, &op_clamp, params, NULL, VALUES(x));
}

struct value value_select(struct onnx_node *node, struct value condition, struct value a,
                          struct value b)
{
    return value_map(node, &op_select, NULL, NULL,
                     VALUES(value_plain(node, a), value_plain(node, b), condition));
}

struct value value_relabel(struct onnx_node *node, struct value x, const struct tensor *encoding)
{
    x.tensor = compose_relabel(&node->composer, x.tensor, encoding);
    return x;
}

struct value value_plain(struct onnx_node *node, struct value x)
{
    if (!dtype_in(x.tensor->dtype, DTYPES_QASYMM8))
        return x;
    return value_relabel(node, x, PLAIN(x.tensor->dtype == DTYPE_QASYMM8 ? DTYPE_U8 : DTYPE_S8));
}

struct value value_cast(struct onnx_node *node, struct value x, enum dtype dtype)
{
    x = value_plain(node, x);
    if (x.tensor->dtype == dtype)
        return x;
    struct value result = value_map(node, &op_cast, NULL, PLAIN(dtype), VALUES(x));
    result.is_natural = x.is_natural && dtype_info(dtype)->size >= 4;
    return result;
}

struct value value_widened(struct onnx_node *node, struct value x)
{
    const enum dtype dtype = x.tensor->dtype;
    return value_cast(node, x,
                      dtype == DTYPE_U32            ? DTYPE_S64
                      : dtype_info(dtype)->size < 4 ? DTYPE_S32
                                                    : dtype);
}

struct value value_masked(struct onnx_node *node, struct value x, double fill)
{
    struct length *length = x.length;
    if (!length)
        return x;
    if (!length->mask)
        length->mask =
            value_binary(node, &op_less, value_places(node, DTYPE_S32, length->most, 0, 1),
                         value_of(length_count(node, length)))
                .tensor;
    const struct value mask = value_along(node, value_of(length->mask), x.axis, value_rank(x));
    x = value_plain(node, x);
    return value_select(node, mask, value_of(x.tensor), value_scalar(node, x.tensor->dtype, fill));
}

struct value value_size(struct onnx_node *node, struct value x, int axis)
{
    if (!varies_along(x, axis) || !x.length->most)
        return value_scalar(node, DTYPE_S64, (double)value_shape(x)->dims[axis]);
    struct value size = value_cast(node, value_of(length_count(node, x.length)), DTYPE_S64);
    size.tensor->folded = NULL;
    size.sizes =
        compose_copy(&node->composer, &(struct size){0, (double)x.length->most, x.length, NULL},
                     sizeof(struct size));
    return size;
}

struct length *value_as_length(struct onnx_node *node, struct value x, int64_t index)
{
    const struct size size = x.sizes[index];
    if (size.low == size.high)
        return NULL;
    if (size.low < 0)
        refuse_length(node);
    if (size.length)
        return length_scaled(node, size.length, (int64_t)size.high);
    const struct value list = value_reshape(node, x, SHAPE(tensor_elements(x.tensor)));
    const struct value count =
        value_cast(node, value_slice(node, list, 0, (struct cut){index, 1, 1}), DTYPE_S32);
    return length_new(node, count.tensor, (int64_t)size.high);
}
