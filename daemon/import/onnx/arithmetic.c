// Element-wise arithmetic, logic and casts. Narrow integers are computed as wide ones, and wrap.
#include "daemon/import/onnx/constants.h"
#include "daemon/import/onnx/translations.h"
#include "daemon/passes/fold.h"

static struct value narrowed_like(struct onnx_node *node, struct value x, struct value model)
{
    return value_cast(node, x, value_plain(node, model).tensor->dtype);
}

// False unless it is one known number that adds no axes to `other`.
static bool read_number(struct value x, struct value other, double *number)
{
    const bool is_number = tensor_is_known(x.tensor) && tensor_elements(x.tensor) == 1 &&
                           value_rank(x) <= value_rank(other) && !x.length;
    if (is_number)
        *number = known_value(x.tensor, 0);
    return is_number;
}

static struct value compute(struct onnx_node *node, const struct op *op, struct value a,
                            struct value b)
{
    double number;
    if (a.tensor->dtype == DTYPE_F32 && b.tensor->dtype == DTYPE_F32 && read_number(b, a, &number))
        return value_with(node, op, a, number);
    const struct value first = value_widened(node, a), second = value_widened(node, b);
    return narrowed_like(node, value_binary(node, op, first, second), a);
}

struct value onnx_pair(struct onnx_node *node)
{
    return compute(node, node->entry->op, onnx_input(node, 0), onnx_input(node, 1));
}

struct value onnx_comparison(struct onnx_node *node)
{
    struct value a = onnx_input(node, 0), b = onnx_input(node, 1);
    if (a.tensor->dtype != DTYPE_BOOL) {
        a = value_widened(node, a);
        b = value_widened(node, b);
    }
    return value_binary(node, node->entry->op, a, b);
}

struct value onnx_chain(struct onnx_node *node)
{
    const struct values inputs = onnx_inputs(node);
    struct value result = inputs.items[0];
    for (size_t i = 1; i < inputs.count; i++)
        result = compute(node, node->entry->op, result, inputs.items[i]);
    return result;
}

struct value onnx_mean(struct onnx_node *node)
{
    onnx_floats(node, 0);
    return value_with(node, &op_div, onnx_chain(node), (double)node->proto->n_input);
}

struct value onnx_mod(struct onnx_node *node)
{
    const struct value a = onnx_input(node, 0), b = onnx_input(node, 1);
    if (!onnx_int(node, "fmod", 0))
        return compute(node, &op_floor_mod, a, b);
    const struct value x = value_widened(node, a), size = value_unary(node, &op_abs, x);
    const struct value rest =
        value_binary(node, &op_floor_mod, size, value_unary(node, &op_abs, value_widened(node, b)));
    return narrowed_like(node, value_binary(node, &op_mul, rest, value_unary(node, &op_sign, x)),
                         a);
}

struct value onnx_pow(struct onnx_node *node)
{
    const struct value base = onnx_input(node, 0), exponent = onnx_input(node, 1);
    struct value x = value_widened(node, base);
    double number = 0;
    if (read_number(exponent, base, &number) && (number == 2 || number == 3)) {
        const struct value square = value_unary(node, &op_square, x);
        return narrowed_like(node, number == 2 ? square : value_binary(node, &op_mul, square, x),
                             base);
    }
    if (exponent.tensor->dtype != DTYPE_F32 || x.tensor->dtype == DTYPE_F32)
        return narrowed_like(
            node, value_binary(node, &op_pow, x, value_cast(node, exponent, x.tensor->dtype)),
            base);
    // A power in binary32 may fall just short of the whole number that it should be.
    const struct value real = value_binary(node, &op_pow, value_cast(node, x, DTYPE_F32), exponent);
    const struct value whole =
        value_binary(node, &op_pow, x, value_cast(node, exponent, x.tensor->dtype));
    const struct value is_whole =
        value_binary(node, &op_equal, value_unary(node, &op_floor, exponent), exponent);
    return narrowed_like(
        node, value_select(node, is_whole, whole, value_cast(node, real, x.tensor->dtype)), base);
}

struct value onnx_function(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    return narrowed_like(node, value_unary(node, node->entry->op, value_widened(node, x)), x);
}

struct value onnx_float_function(struct onnx_node *node)
{
    return value_unary(node, node->entry->op, onnx_floats(node, 0));
}

struct value onnx_reciprocal(struct onnx_node *node)
{
    return value_binary(node, &op_div, value_scalar(node, DTYPE_F32, 1), onnx_floats(node, 0));
}

struct value onnx_not(struct onnx_node *node)
{
    return value_unary(node, &op_logical_not, onnx_input(node, 0));
}

struct value onnx_is_nan(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    return value_binary(node, &op_not_equal, x, x);
}

struct value onnx_where(struct onnx_node *node)
{
    return value_select(node, onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2));
}

struct value onnx_cast(struct onnx_node *node)
{
    const int64_t type = onnx_int(node, "to", 0);
    const enum dtype computed = onnx_computed_dtype(node, type);
    return value_cast(
        node, value_cast(node, onnx_input(node, 0), onnx_stored_dtype(type) ?: computed), computed);
}

struct value onnx_cast_like(struct onnx_node *node)
{
    return narrowed_like(node, onnx_input(node, 0), onnx_input(node, 1));
}

// Dropout too, which drops nothing unless it is told to train.
struct value onnx_identity(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    if (number_at(onnx_numbers(node, "training_mode", 2), 0, 0))
        onnx_unsupported(node, "in training mode");
    if (onnx_wants_output(node, 1) && !x.length)
        onnx_give(
            node, 1,
            value_expand(
                node,
                value_scalar(node, node->import->opset < 10 ? x.tensor->dtype : DTYPE_BOOL, 1),
                *value_shape(x)));
    return x;
}
