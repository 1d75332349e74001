#include "daemon/ops/linear/stage.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/ops/tensor/binary.h"
#include "daemon/ops/tensor/even.h"

enum { MAX_FIXED_POINT_SHIFT = 31, MAX_FIXED_POINT_OFFSET = 1 << 30, MAX_INTEGER_SHIFT = 62 };

Armcld__V1__MatrixParams stage_params_of(const Armcld__V1__ConvolutionParams *params)
{
    return (Armcld__V1__MatrixParams){
        .activation = params->activation,
        .n_clamp = params->n_clamp,
        .clamp = params->clamp,
        .has_output_stage = params->has_output_stage,
        .output_stage = params->output_stage,
        .multiplier_precision = params->multiplier_precision,
        .n_multiplier = params->n_multiplier,
        .multiplier = params->multiplier,
        .n_shift = params->n_shift,
        .shift = params->shift,
        .result_offset = params->result_offset,
        .rounding = params->rounding,
        .has_min = params->has_min,
        .min = params->min,
        .has_max = params->has_max,
        .max = params->max,
    };
}

bool matrix_gives_sums(const void *params)
{
    const Armcld__V1__MatrixParams *matrix = params;
    return matrix->has_output_stage &&
           matrix->output_stage == ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_NONE;
}

bool convolution_gives_sums(const void *params)
{
    const Armcld__V1__MatrixParams matrix = stage_params_of(params);
    return matrix_gives_sums(&matrix);
}

static enum stage_kind kind_of(const struct linear *linear)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    if (!params->has_output_stage)
        return dtype_in(linear->output->dtype, DTYPES_QUANTIZED) ? STAGE_FIXED_POINT : STAGE_NONE;
    switch (params->output_stage) {
    case ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_FIXED_POINT:
        return STAGE_FIXED_POINT;
    case ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_FLOAT_HALF_EVEN:
        return STAGE_FLOAT_HALF_EVEN;
    case ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_INTEGER_SCALE:
        return params->rounding == ARMCLD__V1__ROUNDING__ROUNDING_FLOOR ? STAGE_SCALE_FLOOR
                                                                        : STAGE_SCALE_NEAREST;
    default:
        return STAGE_NONE;
    }
}

static bool is_integer_scale(enum stage_kind kind)
{
    return kind == STAGE_SCALE_NEAREST || kind == STAGE_SCALE_FLOOR;
}

static bool uses_scales(const struct linear *linear)
{
    return kind_of(linear) != STAGE_NONE && !linear->params.n_multiplier;
}

static double real_multiplier(const struct linear *linear, size_t channel)
{
    float input = tensor_scale(linear->input, 0), output = tensor_scale(linear->output, 0);
    float weights = linear->weights ? tensor_scale(linear->weights, channel) : 1;
    if (linear->params.multiplier_precision ==
        ARMCLD__V1__MULTIPLIER_PRECISION__MULTIPLIER_PRECISION_BINARY32)
        return input * weights / output;
    // TensorFlow Lite's per-channel paths multiply in binary64, and its others in binary32.
    const struct tensor *filter = linear->weights;
    bool per_channel = filter && (linear->is_convolution ? linear->input->dtype != DTYPE_QASYMM8 ||
                                                               filter->dtype != DTYPE_QASYMM8
                                                         : filter->scale_count > 1);
    return (per_channel ? (double)input * weights : (double)(input * weights)) / output;
}

// The largest distance of any stored value from the zero point.
static int64_t reach(const struct tensor *tensor)
{
    const struct dtype_info *type = dtype_info(tensor->dtype);
    return max64(type->max - tensor->zero_point, tensor->zero_point - type->min);
}

// No accumulator is larger in magnitude, whatever the input. The weights are read only when their
// type alone does not keep it under `enough`.
static int64_t accumulator_bound(const struct linear *linear, int64_t enough)
{
    const struct tensor *weights = linear->weights;
    int64_t bound = linear->depth * reach(weights) * reach(linear->input);
    if (bound <= enough || !weights->data)
        return bound;
    int64_t largest = 0;
    for (int64_t i = 0; i < linear->batches * linear->columns; i++) {
        int64_t first = i / linear->columns * linear->batch_stride +
                        i % linear->columns * linear->column_stride,
                sum = 0;
        for (int64_t k = 0; k < linear->depth; k++) {
            uint8_t byte = ((const uint8_t *)weights->data)[first + k * linear->depth_stride];
            sum +=
                abs((weights->dtype == DTYPE_QASYMM8 ? byte : (int8_t)byte) - weights->zero_point);
        }
        largest = max64(largest, sum);
    }
    return largest * reach(linear->input);
}

bool stage_check_types(const struct linear *linear, struct status *status)
{
    if (linear_is_float(linear))
        return require_same_dtype(linear->weights, linear->input, status) &&
               (!linear->bias || require_same_dtype(linear->bias, linear->input, status)) &&
               require_same_dtype(linear->output, linear->input, status);
    if ((linear->weights &&
         !require_dtype(linear->weights, DTYPES_QASYMM8 | DTYPE_BIT(QSYMM8_PER_CHANNEL), status)) ||
        (linear->bias && !require_dtype(linear->bias, DTYPE_BIT(S32), status)))
        return false;
    bool raw = kind_of(linear) == STAGE_NONE;
    if (require_dtype(linear->output, raw ? DTYPE_BIT(S32) : DTYPES_QASYMM8 | DTYPE_BIT(QSYMM16),
                      status))
        return true;
    status_prefix(status, raw ? "without an output stage, " : "with an output stage, ");
    return false;
}

static bool check_list(const char *name, const int32_t *values, size_t count, int64_t channels,
                       int32_t low, int32_t high, struct status *status)
{
    if (count != 1 && (int64_t)count != channels)
        return status_fail(status, STATUS_PARAM,
                           "%s has %zu entries; it must have one, or one for each of %" PRId64
                           " channels",
                           name, count, channels);
    for (size_t i = 0; i < count; i++)
        if (values[i] < low || values[i] > high)
            return status_fail(status, STATUS_PARAM, "%s[%zu] is %d; it must be %d to %d", name, i,
                               values[i], low, high);
    return true;
}

static bool check_explicit_scaling(const struct linear *linear, struct status *status)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    enum stage_kind kind = kind_of(linear);
    bool integer = is_integer_scale(kind);
    if (params->rounding != ARMCLD__V1__ROUNDING__ROUNDING_NEAREST && !integer)
        return status_fail(status, STATUS_PARAM,
                           "rounding is floor; only the output stage integer_scale takes that");
    if (!integer && kind != STAGE_FIXED_POINT)
        return (!params->n_multiplier && !params->n_shift && !params->result_offset) ||
               status_fail(status, STATUS_PARAM,
                           "multiplier, shift or result_offset is given; only the output stages "
                           "fixed_point and integer_scale take them");
    if (!integer && llabs(params->result_offset) > MAX_FIXED_POINT_OFFSET)
        return status_fail(status, STATUS_PARAM,
                           "result_offset is %d; for fixed_point it must be within %d of 0",
                           params->result_offset, MAX_FIXED_POINT_OFFSET);
    if (!integer && !params->n_multiplier && !params->n_shift)
        return true;
    int64_t channels = linear_channels(linear);
    return check_list("multiplier", params->multiplier, params->n_multiplier, channels,
                      integer ? INT32_MIN : 0, INT32_MAX, status) &&
           (!params->n_shift ||
            check_list("shift", params->shift, params->n_shift, channels,
                       integer ? 0 : -MAX_FIXED_POINT_SHIFT,
                       integer ? MAX_INTEGER_SHIFT : MAX_FIXED_POINT_SHIFT, status));
}

static bool check_scales(const struct linear *linear, struct status *status)
{
    const struct tensor *weights = linear->weights;
    if (weights && weights->scale_count > 1 && weights->axis != linear->channel_axis)
        return status_fail(status, STATUS_QUANTIZATION,
                           "tensor '%s' has its scales along axis %d; they must follow the output "
                           "channels, axis %d",
                           weights->name, weights->axis, linear->channel_axis);
    if (!uses_scales(linear))
        return true;
    if (!weights && linear->input->scale_count != 1)
        return status_fail(status, STATUS_QUANTIZATION,
                           "tensor '%s' has %zu scales; without a multiplier it needs one",
                           linear->input->name, linear->input->scale_count);
    if (!require_scale(linear->input, status) || (weights && !require_scale(weights, status)) ||
        !require_scale(linear->output, status))
        return false;
    for (size_t channel = 0; channel < (weights ? weights->scale_count : 1); channel++)
        if (!isfinite((float)real_multiplier(linear, channel)))
            return status_fail(status, STATUS_QUANTIZATION,
                               "tensor '%s' has scale %g; with the inputs' scales it must give a "
                               "multiplier that binary32 can hold",
                               linear->output->name, tensor_scale(linear->output, 0));
    return true;
}

static bool check_bounds(const struct linear *linear, struct real_range range,
                         struct status *status)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    if (params->has_min && params->has_max && params->min > params->max)
        return status_fail(status, STATUS_PARAM, "min is %d and max is %d; min must not exceed max",
                           params->min, params->max);
    if (!linear->output->scale_count && (isnormal(range.low) || isnormal(range.high)))
        return status_fail(
            status, STATUS_QUANTIZATION,
            "tensor '%s' has no scale; a clamp to [%g, %g] needs one, unlike min and max",
            linear->output->name, range.low, range.high);
    return true;
}

static bool check_sum_zero_point(const struct tensor *tensor, struct status *status)
{
    return tensor->dtype != DTYPE_S32 || !tensor->zero_point ||
           status_fail(status, STATUS_QUANTIZATION,
                       "tensor '%s' has zero point %d; for S32 it must be 0", tensor->name,
                       tensor->zero_point);
}

static bool check_stage(const struct linear *linear, struct status *status)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    const struct tensor *bias = linear->bias;
    struct real_range range;
    if (bias && !shape_equal(&bias->shape, &SHAPE(linear_channels(linear))))
        return status_fail(status, STATUS_BIAS_SHAPE,
                           "tensor '%s' has shape %s; it must be [%" PRId64
                           "], one entry for each output channel",
                           bias->name, shape_text(&bias->shape).text, linear_channels(linear));
    if (linear->weights && !linear->depth)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; each output needs at least one weight",
                           linear->weights->name, shape_text(&linear->weights->shape).text);
    if (!activation_range(params->activation, params->clamp, params->n_clamp, &range, status) ||
        !check_explicit_scaling(linear, status))
        return false;
    if (linear_is_float(linear))
        return (kind_of(linear) == STAGE_NONE && !params->has_min && !params->has_max) ||
               status_fail(
                   status, STATUS_PARAM,
                   "output_stage, min or max is given; floats take only activation and clamp");

    if (!check_sum_zero_point(linear->input, status) ||
        (bias && !check_sum_zero_point(bias, status)) ||
        !check_sum_zero_point(linear->output, status))
        return false;
    if (!check_scales(linear, status) || !check_bounds(linear, range, status))
        return false;
    int64_t bound = linear->weights ? accumulator_bound(linear, INT32_MAX) : 0;
    return bound <= INT32_MAX ||
           status_fail(status, STATUS_OVERFLOW,
                       "a sum of %" PRId64 " products with tensor '%s' could reach %" PRId64
                       "; it must stay within %d",
                       linear->depth, linear->weights->name, bound, INT32_MAX);
}

bool stage_check(const struct linear *linear, struct status *status)
{
    return check_stage(linear, status) &&
           (!linear->weights ||
            require_terms(linear->weights, linear->depth, MAX_ROW_TERMS, status));
}

static struct real_range stage_real_range(const struct linear *linear)
{
    struct real_range range;
    struct status checked;
    activation_range(linear->params.activation, linear->params.clamp, linear->params.n_clamp,
                     &range, &checked);
    return range;
}

struct real_stage stage_for_reals(const struct linear *linear)
{
    const struct real_range range = stage_real_range(linear);
    return (struct real_stage){
        .low = range.low, .high = range.high, .alpha = linear->activation.alpha};
}

struct real_epilogue stage_real_epilogue(const struct linear *linear)
{
    const struct tensor *addend = linear->residual.addend;
    const struct real_range sum =
        addend ? params_range(linear->residual.params) : (struct real_range){0};
    return (struct real_epilogue){.addend_channels = addend ? (int32_t)addend->shape.dims[3] : 0,
                                  linear->slopes != 0,
                                  sum.low,
                                  sum.high};
}

static int32_t bits_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static struct scaling scaling_of(const struct linear *linear, size_t channel)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    struct scaling scaling = {0, 0};
    if (params->n_multiplier) {
        scaling.multiplier = params->multiplier[params->n_multiplier > 1 ? channel : 0];
        scaling.shift = params->n_shift ? params->shift[params->n_shift > 1 ? channel : 0] : 0;
    } else if (kind_of(linear) == STAGE_FLOAT_HALF_EVEN) {
        scaling.multiplier = bits_of((float)real_multiplier(linear, channel));
    } else if (kind_of(linear) == STAGE_FIXED_POINT) {
        struct fixed_point fixed = fixed_point_of(real_multiplier(linear, channel));
        scaling = (struct scaling){fixed.multiplier, fixed.multiplier ? -fixed.exponent : 1};
    }
    return scaling;
}

// Whether the sum with its bias, shifted left, scaled, rounded and offset always fits in int32.
static bool fits_narrow(int64_t bound, struct scaling scaling, int64_t offset)
{
    if (scaling.shift < -MAX_FIXED_POINT_SHIFT || bound > INT32_MAX >> max64(-scaling.shift, 0))
        return false;
    int64_t scaled = ((bound << max64(-scaling.shift, 0)) * scaling.multiplier >> 31) + 2;
    return scaled + (INT64_C(1) << max64(scaling.shift - 1, 0)) + 2 * llabs(offset) + 1 <=
           INT32_MAX;
}

bool stage_can_add(const struct node *add, const struct plan *plan)
{
    const struct tensor *a = add->inputs[0], *b = add->inputs[1];
    if (!dtype_in(a->dtype, DTYPES_QASYMM8) || !shape_equal(&a->shape, &b->shape))
        return false;
    return has_even_ties(add)
               ? plan->dialect.rounds_fma_once
               : add_quantization(a, b, add->outputs[0], add->params).output_rescale.exponent <= 0;
}

static struct addend addend_of(int32_t zero_point, struct fixed_point rescale)
{
    return (struct addend){.zero_point = zero_point, rescale.multiplier, -rescale.exponent};
}

static void plan_even_residual(const struct linear *linear, struct stage *argument)
{
    const struct residual *add = &linear->residual;
    const struct tensor *own = linear_mapped(linear);
    const struct ratios r =
        even_ratios(FUNCTION_ADD, params_range(add->params), add->result_first ? own : add->addend,
                    add->result_first ? add->addend : own, add->sum);
    argument->residual_flip = r.flip;
    argument->own = (struct addend){.multiplier = bits_of(r.a), .shift = add->result_first};
    argument->residual.multiplier = bits_of(r.b);
    argument->total.multiplier = bits_of(r.offset);
    argument->total_low = (int32_t)r.low;
    argument->total_high = (int32_t)r.high;
}

static void plan_residual(const struct linear *linear, struct stage *argument)
{
    const struct residual *add = &linear->residual;
    const struct tensor *own = linear_mapped(linear);
    const bool own_first = add->result_first;
    const struct binary_quantization q =
        own_first ? add_quantization(own, add->addend, add->sum, add->params)
                  : add_quantization(add->addend, own, add->sum, add->params);
    argument->residual_flip = q.a.flip;
    argument->own = addend_of(own->zero_point, own_first ? q.a_rescale : q.b_rescale);
    argument->residual =
        addend_of((own_first ? q.b : q.a).zero_point, own_first ? q.b_rescale : q.a_rescale);
    argument->total = addend_of(add->sum->zero_point, q.output_rescale);
    argument->total_low = q.low - q.output.flip;
    argument->total_high = q.high - q.output.flip;
}

struct stage_setup stage_plan(const struct linear *linear, struct plan *plan)
{
    const Armcld__V1__MatrixParams *params = &linear->params;
    const struct tensor *output = linear->output, *bias = linear->bias;
    enum stage_kind kind = kind_of(linear);
    struct stored_range range = quantize_range(stage_real_range(linear), output);
    const struct dtype_info *type = dtype_info(output->dtype);
    int64_t min = params->has_min ? clamp64(params->min, type->min, type->max) : type->min;
    int64_t max = params->has_max ? clamp64(params->max, type->min, type->max) : type->max;
    int64_t after =
        is_integer_scale(kind) ? 0 : (int64_t)output->zero_point + params->result_offset;

    struct stage_setup stage = {
        .argument = {.kind = kind,
                     .element_bytes = type->size,
                     .before = is_integer_scale(kind) ? params->result_offset : 0,
                     .after = (int32_t)after,
                     .low = (int32_t)clamp64(range.low, min, max),
                     .high = (int32_t)clamp64(range.high, min, max)},
        .narrow = (kind == STAGE_FIXED_POINT || kind == STAGE_FLOAT_HALF_EVEN) && type->size == 1 &&
                  linear->weights && (!bias || bias->data),
    };
    stage.whole_range = stage.argument.low == type->min && stage.argument.high == type->max;
    stage.rectified = stage.argument.low >= after;
    if (linear->residual.addend) {
        stage.residual = linear->residual.addend->buffer;
        stage.argument.missing_addends = (int32_t)missing_addends(linear);
        stage.argument.missing_value = byte_encoding_of(linear->residual.addend).zero_point;
        (adds_evenly(linear) ? plan_even_residual : plan_residual)(linear, &stage.argument);
    }
    int64_t channels = linear_channels(linear);
    int64_t bound = stage.narrow ? accumulator_bound(linear, 1 << 29) : 0;
    struct scaling *table = plan_table(plan, channels * (int64_t)sizeof(*table), &stage.scaling);
    for (int64_t channel = 0; table && channel < channels; channel++) {
        table[channel] = scaling_of(linear, (size_t)channel);
        stage.large_multipliers |= table[channel].shift <= 0;
        if (!stage.narrow)
            continue;
        const int64_t largest = bound + (bias ? llabs(((const int32_t *)bias->data)[channel]) : 0);
        stage.narrow = kind == STAGE_FIXED_POINT ? fits_narrow(largest, table[channel], after)
                                                 : largest <= INT32_MAX;
    }
    return stage;
}
