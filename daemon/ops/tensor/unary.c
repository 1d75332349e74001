// Activation functions. The 8-bit tables repeat TensorFlow Lite's arithmetic, step for step.
#include "daemon/ops/tensor/unary.h"

#include <math.h>

// The job of the family "unary": `function` for floats, and `steps` for bytes.
struct unary {
    const struct node *node;
    enum unary_function function;
    table_function *steps;
};

static bool maps_floats(const void *job, const struct plan *plan)
{
    return reads_floats(((const struct unary *)job)->node, plan);
}

static bool maps_bytes(const void *job, const struct plan *plan)
{
    return !maps_floats(job, plan);
}

void lower_look_up(const struct node *node, struct plan *plan, table_function *function)
{
    plan_choose(plan, "unary", &(struct unary){.node = node, .steps = function});
}

static void lower_table(const void *job, struct plan *plan)
{
    const struct unary *unary = job;
    const struct node *node = unary->node;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    const struct dtype_info *from = dtype_info(input->dtype);
    const struct dtype_info *to = dtype_info(output->dtype);
    buffer_id table_id;
    uint8_t *table = plan_table(plan, 256, &table_id);
    if (!table)
        return;
    for (int64_t value = from->min; value <= from->max; value++) {
        int64_t steps = unary->steps(node, (int32_t)value - input->zero_point);
        table[(uint8_t)value] = (uint8_t)clamp64(steps + output->zero_point, to->min, to->max);
    }
    int64_t count = tensor_elements(input);
    int run = run_length(plan, CHUNK);
    dispatch_items(
        plan, "tensor/unary.cl", "look_up", divide_up(count, run),
        ARGS(READS(input->buffer), READS(table_id), WRITES(output->buffer), INT(count), INT(run)));
}

static float input_scale(const struct node *node)
{
    return tensor_scale(node->inputs[0], 0);
}

static float output_scale(const struct node *node)
{
    return tensor_scale(node->outputs[0], 0);
}

// Far enough out to saturate any 8-bit output.
static int32_t round_steps(float steps)
{
    return isnan(steps) ? 0 : (int32_t)roundf(fminf(fmaxf(steps, -512), 512));
}

static int32_t logistic_steps(const struct node *node, int32_t steps)
{
    float x = input_scale(node) * (float)steps;
    return round_steps(1 / (1 + expf(-x)) * (1 / output_scale(node)));
}

static int32_t tanh_steps(const struct node *node, int32_t steps)
{
    return round_steps(tanhf(input_scale(node) * (float)steps) * (1 / output_scale(node)));
}

static int32_t relu_steps(const struct node *node, int32_t steps)
{
    return steps < 0 ? 0
                     : host_rescale(steps, fixed_point_of(input_scale(node) / output_scale(node)));
}

static int32_t relu6_steps(const struct node *node, int32_t steps)
{
    return (int32_t)min64(relu_steps(node, steps), round_steps(6 / output_scale(node)));
}

static float alpha_of(const struct node *node)
{
    return ((const Armcld__V1__LeakyReluParams *)node->params)->alpha;
}

static int32_t leaky_relu_steps(const struct node *node, int32_t steps)
{
    if (steps >= 0)
        return relu_steps(node, steps);
    return host_rescale(steps,
                        fixed_point_of(input_scale(node) * alpha_of(node) / output_scale(node)));
}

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

static bool check(struct node *node, struct status *status)
{
    node->outputs[0]->shape = node->inputs[0]->shape;
    node->outputs[0]->rows = node->inputs[0]->rows;
    return require_rescalable(node->inputs[0], node->outputs[0], status);
}

static bool check_leaky_relu(struct node *node, struct status *status)
{
    if (!isfinite(alpha_of(node)))
        return status_fail(status, STATUS_PARAM, "alpha is %g; it must be finite", alpha_of(node));
    return check(node, status);
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct node *node = ((const struct unary *)job)->node;
    const enum unary_function function = ((const struct unary *)job)->function;
    int64_t count = tensor_elements(node->inputs[0]);
    int run = run_length(plan, CHUNK);
    dispatch_items(plan, "tensor/unary.cl", "unary_floats", divide_up(count, run),
                   ARGS(READS(node->inputs[0]->buffer), WRITES(node->outputs[0]->buffer),
                        INT(count), INT(run), INT(function),
                        FLOAT(function == UNARY_LEAKY_RELU ? alpha_of(node) : 0)));
}

const struct variant variant_unary_floats = {
    .name = "unary.floats", .fits = maps_floats, .lower = lower_floats};

const struct variant variant_unary_table = {
    .name = "unary.table", .fits = maps_bytes, .lower = lower_table};

#define UNARY_OP(name, function, check_function)                                                   \
    static void lower_##name(const struct node *node, struct plan *plan)                           \
    {                                                                                              \
        plan_choose(plan, "unary", &(struct unary){node, function, name##_steps});                 \
    }                                                                                              \
    SIMPLE_OP(name, DTYPES_REAL, .check = (check_function), .lower = lower_##name)

UNARY_OP(logistic, UNARY_LOGISTIC, check);
UNARY_OP(tanh, UNARY_TANH, check);
UNARY_OP(hard_swish, UNARY_HARD_SWISH, check);
UNARY_OP(relu, UNARY_RELU, check);
UNARY_OP(relu6, UNARY_RELU6, check);
UNARY_OP(leaky_relu, UNARY_LEAKY_RELU, check_leaky_relu);
