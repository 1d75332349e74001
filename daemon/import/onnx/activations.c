#include <math.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/passes/fold.h"

struct value onnx_relu(struct onnx_node *node)
{
    const struct value x = value_plain(node, onnx_input(node, 0));
    if (x.tensor->dtype == DTYPE_F32)
        return value_clamp(node, x, 0, INFINITY);
    return value_cast(node, value_with(node, &op_maximum, value_widened(node, x), 0),
                      x.tensor->dtype);
}

struct value onnx_clip(struct onnx_node *node)
{
    const struct value x = value_plain(node, onnx_input(node, 0));
    float bounds[] = {onnx_float(node, "min", -INFINITY), onnx_float(node, "max", INFINITY)};
    bool are_known = x.tensor->dtype == DTYPE_F32;
    for (size_t side = 0; side < 2; side++) {
        const struct tensor *bound = onnx_optional(node, 1 + side).tensor;
        if (bound && tensor_is_known(bound) && tensor_elements(bound) == 1)
            bounds[side] = (float)known_value(bound, 0);
        else
            are_known &= !bound;
    }
    if (are_known)
        return value_clamp(node, x, bounds[0], bounds[1]);
    struct value result = value_widened(node, x);
    for (size_t side = 0; side < 2; side++) {
        const struct value bound = onnx_optional(node, 1 + side);
        const struct op *op = side ? &op_minimum : &op_maximum;
        if (bound.tensor)
            result =
                value_binary(node, op, result,
                             value_widened(node, value_reshape(node, bound, (struct shape){0})));
        else if (isfinite(bounds[side]))
            result = value_with(node, op, result, bounds[side]);
    }
    return value_cast(node, result, x.tensor->dtype);
}

struct value onnx_leak(struct onnx_node *node, struct value x, float alpha)
{
    Armcld__V1__LeakyReluParams *params = onnx_params(node, &op_leaky_relu);
    SET(*params, alpha, alpha);
    return value_map(node, &op_leaky_relu, params, NULL, VALUES(x));
}

struct value onnx_leaky_relu(struct onnx_node *node)
{
    return onnx_leak(node, onnx_floats(node, 0), onnx_float(node, "alpha", 0.01F));
}

struct value onnx_prelu(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0), slope = onnx_floats(node, 1);
    // Before opset 7 a list of slopes was one for each channel.
    const bool by_channel = node->import->opset < 7 && value_rank(slope) == 1 && value_rank(x) > 1;
    return value_binary(node, &op_prelu, x,
                        by_channel ? value_along(node, slope, 1, value_rank(x)) : slope);
}

static struct value elu_times(struct onnx_node *node, float alpha)
{
    const struct value plain = value_unary(node, &op_elu, onnx_floats(node, 0));
    return alpha == 1 ? plain : onnx_leak(node, plain, alpha);
}

struct value onnx_elu(struct onnx_node *node)
{
    return elu_times(node, onnx_float(node, "alpha", 1));
}

struct value onnx_selu(struct onnx_node *node)
{
    return value_with(node, &op_mul, elu_times(node, onnx_float(node, "alpha", 1.67326319F)),
                      onnx_float(node, "gamma", 1.05070102F));
}

struct value onnx_celu(struct onnx_node *node)
{
    const float alpha = onnx_float(node, "alpha", 1);
    if (!(alpha > 0))
        onnx_unsupported(node, "with an alpha that is not above 0");
    return value_with(
        node, &op_mul,
        value_unary(node, &op_elu, value_with(node, &op_div, onnx_floats(node, 0), alpha)), alpha);
}

struct value onnx_hard_sigmoid(struct onnx_node *node)
{
    const struct value scaled =
        value_with(node, &op_mul, onnx_floats(node, 0), onnx_float(node, "alpha", 0.2F));
    return value_clamp(node, value_with(node, &op_add, scaled, onnx_float(node, "beta", 0.5F)), 0,
                       1);
}

struct value onnx_thresholded_relu(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0),
                       passes = value_with(node, &op_greater, x, onnx_float(node, "alpha", 1));
    return value_select(node, passes, x, value_scalar(node, DTYPE_F32, 0));
}

// In a form whose exponential cannot overflow.
struct value onnx_softplus(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    const struct value small =
        value_unary(node, &op_exp, value_unary(node, &op_neg, value_unary(node, &op_abs, x)));
    const struct value excess = value_unary(node, &op_log, value_with(node, &op_add, small, 1));
    return value_binary(node, &op_add, value_clamp(node, x, 0, INFINITY), excess);
}

struct value onnx_softsign(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    return value_binary(node, &op_div, x,
                        value_with(node, &op_add, value_unary(node, &op_abs, x), 1));
}

struct value onnx_mish(struct onnx_node *node)
{
    return value_binary(node, &op_mul, onnx_floats(node, 0),
                        value_unary(node, &op_tanh, onnx_softplus(node)));
}

struct value onnx_gelu(struct onnx_node *node)
{
    Armcld__V1__GeluParams *params = onnx_params(node, &op_gelu);
    SET(*params, approximate, onnx_choice(node, "approximate", CHOICES("none", "tanh")));
    return value_map(node, &op_gelu, params, NULL, VALUES(onnx_floats(node, 0)));
}

struct value onnx_quick_gelu(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0),
                       scaled = value_with(node, &op_mul, x, onnx_float(node, "alpha", 1.702F));
    return value_binary(node, &op_mul, x, value_unary(node, &op_logistic, scaled));
}

// Before opset 13 it takes all the axes from `axis` on as one.
struct value onnx_normalize_exponentials(struct onnx_node *node, const struct op *op,
                                         struct value x, int64_t opset)
{
    const struct shape whole = *value_shape(x);
    const int axis = onnx_axis(
        node, onnx_int(node, "axis", opset < 13 ? min64(whole.rank - 1, 1) : -1), whole.rank);
    struct shape shape = whole;
    if (opset < 13) {
        shape.dims[axis] = shape_product(&whole, axis, whole.rank);
        shape.rank = axis + 1;
    }
    const int last = shape.rank - 1;
    x = value_move_axis(node, value_reshape(node, x, shape), axis, last);
    x = value_step(node, op, NULL, NULL, ~(1U << last), VALUES(x));
    return value_reshape(node, value_move_axis(node, x, last, axis), whole);
}

struct value onnx_softmax(struct onnx_node *node)
{
    return onnx_normalize_exponentials(node, node->entry->op, onnx_floats(node, 0),
                                       node->import->opset);
}
