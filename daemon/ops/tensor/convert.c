// quantize and dequantize, which keep the real values, and cast, which keeps the stored ones.
#include "daemon/ops/tensor/elementwise.h"
#include "daemon/ops/tensor/even.h"
#include "daemon/ops/tensor/unary.h"

#define DTYPES_PER_TENSOR (DTYPES_QUANTIZED & ~DTYPE_BIT(QSYMM8_PER_CHANNEL))

static bool check(struct node *node, unsigned output_dtypes, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    output->shape = input->shape;
    output->rows = input->rows;
    return require_dtype(output, output_dtypes, status) && require_scale(input, status) &&
           require_scale(output, status);
}

static bool check_quantize(struct node *node, struct status *status)
{
    return check(node, DTYPES_PER_TENSOR, status);
}

static bool check_to_even(struct node *node, struct status *status)
{
    return check(node, DTYPES_QASYMM8, status);
}

static bool check_dequantize(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    // Sums follow the rules of weights: a scale for all, or for each channel.
    if (input->dtype == DTYPE_S32 && (!input->scale_count || input->zero_point))
        return status_fail(status, STATUS_DTYPE,
                           "tensor '%s' is S32; here it needs a scale, and zero point 0",
                           input->name);
    return tensor_check_channels(input, status) && check(node, DTYPES_FLOAT, status);
}

static struct fixed_point rescale_between(const struct node *node)
{
    return fixed_point_of((double)tensor_scale(node->inputs[0], 0) /
                          tensor_scale(node->outputs[0], 0));
}

static int32_t requantize_steps(const struct node *node, int32_t steps)
{
    return host_rescale(steps, rescale_between(node));
}

static void lower_elements(const void *job, struct plan *plan)
{
    const struct node *node = job;
    const struct tensor *input = node->inputs[0];
    const struct tensor *output = node->outputs[0];
    struct convert_args args = {
        .count = (int)tensor_elements(input),
        .run = run_length(plan, 2),
        .from = storage_of(input),
        .to = storage_of(output),
        .from_scale = tensor_scale(input, 0),
        .to_scale = tensor_scale(output, 0),
        .from_zero_point = input->zero_point,
        .to_zero_point = output->zero_point,
        .rescale = rescale_between(node),
    };
    buffer_id scales = 0;
    if (input->scale_count > 1) {
        args.channels = (int)input->scale_count;
        args.channel_stride = (int)shape_product(&input->shape, input->axis + 1, input->shape.rank);
        scales = plan_constant(plan, input->scales, args.channels * (int64_t)sizeof(float));
    }
    const char *options = exact_math_options(plan);
    plan_dispatch(plan, (struct dispatch){
                            .program = plan_program(plan, "tensor/convert.cl", "%s", options),
                            .kernel = "convert_elements",
                            .args = ARGS(READS(input->buffer), READS(scales),
                                         WRITES(output->buffer), VALUE(args)),
                            .global = {(size_t)divide_up(args.count, args.run), 1, 1},
                        });
}

static bool fits_elements(const void *job, const struct plan *plan)
{
    (void)plan;
    return !has_even_ties(job);
}

const struct variant variant_convert_portable = {
    .name = "convert.portable", .fits = fits_elements, .lower = lower_elements};

static bool is_table(const struct node *node)
{
    return dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8) &&
           dtype_in(node->outputs[0]->dtype, DTYPES_QASYMM8);
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    return is_table(node) && elementwise_takes_view(node, tensor, placement, plan);
}

static void lower(const struct node *node, struct plan *plan)
{
    if (is_table(node))
        lower_look_up(node, plan, requantize_steps);
    else
        plan_choose(plan, "convert", node);
}

static bool check_cast(struct node *node, struct status *status)
{
    return require_dtype(node->outputs[0], DTYPES_MOVABLE, status) && check_broadcast(node, status);
}

static void lower_cast(const struct node *node, struct plan *plan)
{
    lower_scalars(node, FUNCTION_CAST, plan);
}

MAP_OP(cast, DTYPES_MOVABLE, .check = check_cast, .lower = lower_cast);

#define CONVERSION_OP(name, dtypes, check_function)                                                \
    SIMPLE_OP(name, dtypes, .is_elementwise = true, .check = (check_function), .lower = lower,     \
              .takes_view = takes_view)

CONVERSION_OP(quantize, DTYPES_FLOAT | DTYPES_PER_TENSOR, check_quantize);
CONVERSION_OP(quantize_to_even, DTYPE_BIT(F32), check_to_even);
CONVERSION_OP(dequantize, DTYPES_FLOAT | DTYPES_QUANTIZED | DTYPE_BIT(S32), check_dequantize);
