// Activation functions. The 8-bit tables repeat TensorFlow Lite's arithmetic, step for step.
#include "daemon/ops/tensor/unary.h"

TABULATED_OP(logistic, LOGISTIC, DTYPES_REAL, 1 / (1 + expf(-x)));
TABULATED_OP(tanh, TANH, DTYPES_REAL, tanhf(x));
TABULATED_OP(elu, ELU, DTYPES_REAL, x < 0 ? expm1f(x) : x);

static int32_t same_steps(const struct node *node, int32_t steps)
{
    return host_rescale(steps, fixed_point_of(input_scale(node) / output_scale(node)));
}

static bool read_clamp(const struct node *node, struct real_range *range, struct status *status)
{
    const Armcld__V1__ClampParams *params = node->params;
    if (node->op == &op_clamp)
        return activation_range(ARMCLD__V1__ACTIVATION__ACTIVATION_NONE, params->clamp,
                                params->n_clamp, range, status);
    *range = (struct real_range){0, node->op == &op_relu6 ? 6 : INFINITY};
    return true;
}

static struct real_range clamp_of(const struct node *node)
{
    struct real_range range;
    struct status checked;
    read_clamp(node, &range, &checked);
    return range;
}

static int32_t clamp_steps(const struct node *node, int32_t steps)
{
    const struct tensor *output = node->outputs[0];
    const struct stored_range range = quantize_range(clamp_of(node), output);
    return (int32_t)clamp64(same_steps(node, steps), range.low - output->zero_point,
                            range.high - output->zero_point);
}

static bool check_clamp(struct node *node, struct status *status)
{
    return read_clamp(node, &(struct real_range){0}, status) && check_unary(node, status);
}

CALCULATION(clamp, FUNCTION_CLAMP, clamp_of(node))
CHECKED_UNARY_OP(clamp, clamp, DTYPES_REAL, check_clamp);
CHECKED_UNARY_OP(relu, clamp, DTYPES_REAL, check_clamp);
CHECKED_UNARY_OP(relu6, clamp, DTYPES_REAL, check_clamp);

static float alpha_of(const struct node *node)
{
    return ((const Armcld__V1__LeakyReluParams *)node->params)->alpha;
}

static int32_t leaky_relu_steps(const struct node *node, int32_t steps)
{
    if (steps >= 0)
        return same_steps(node, steps);
    return host_rescale(steps,
                        fixed_point_of(input_scale(node) * alpha_of(node) / output_scale(node)));
}

static bool check_leaky_relu(struct node *node, struct status *status)
{
    if (!isfinite(alpha_of(node)))
        return status_fail(status, STATUS_PARAM, "alpha is %g; it must be finite", alpha_of(node));
    return check_unary(node, status);
}

CALCULATION(leaky_relu, FUNCTION_LEAKY_RELU, UNBOUNDED, alpha_of(node))
CHECKED_UNARY_OP(leaky_relu, leaky_relu, DTYPES_REAL, check_leaky_relu);

static bool is_approximate(const struct node *node)
{
    return ((const Armcld__V1__GeluParams *)node->params)->approximate;
}

static int32_t gelu_steps(const struct node *node, int32_t steps)
{
    const float x = input_scale(node) * (float)steps, slope = (float)(M_2_SQRTPI * M_SQRT1_2);
    return nearest_steps(node,
                         0.5F * x *
                             (is_approximate(node) ? 1 + tanhf(slope * (x + 0.044715F * x * x * x))
                                                   : erfcf(x * (float)-M_SQRT1_2)));
}

CALCULATION(gelu, is_approximate(node) ? FUNCTION_GELU_TANH : FUNCTION_GELU, UNBOUNDED)
CHECKED_UNARY_OP(gelu, gelu, DTYPES_REAL, check_unary);

static int32_t multiply_high_16(int32_t x, struct fixed_point rescale)
{
    int64_t multiplier = min64((rescale.multiplier + INT64_C(0x8000)) >> 16, INT16_MAX);
    return (int32_t)((x * multiplier + 0x4000) >> 15);
}

static int32_t shift_left_16(int32_t x, int bits)
{
    return (int32_t)clamp64(x * (INT64_C(1) << min64(bits, 16)), INT16_MIN, INT16_MAX);
}

// x times a gate that rises from 0 at -3 to 1 at 3, all in 16-bit fixed point.
static int32_t hard_swish_steps(const struct node *node, int32_t steps)
{
    int32_t fine = steps * 128;
    float fine_scale = input_scale(node) / 128;
    struct fixed_point to_output = fixed_point_of(fine_scale / output_scale(node));
    struct fixed_point to_gate = fixed_point_of(fine_scale / (3.0F / 32768));

    int32_t gate;
    if (to_gate.exponent > 0)
        gate =
            shift_left_16(multiply_high_16(shift_left_16(fine, to_gate.exponent - 1), to_gate), 1);
    else
        gate = host_shift_right(multiply_high_16(fine, to_gate), -to_gate.exponent);
    gate = (gate + 0x8000) >> 1;

    int32_t product = gate * multiply_high_16(fine, to_output) / 0x8000;
    return to_output.exponent > 0 ? shift_left_16(product, to_output.exponent)
                                  : host_shift_right(product, -to_output.exponent);
}

UNARY_OP(hard_swish, HARD_SWISH, DTYPES_REAL);
