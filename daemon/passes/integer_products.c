// A product of dequantized operands multiplies their bytes. If its result is quantized at once, the
// output stage does that. Otherwise it gives sums. Either is then dequantized, and `tabulate`
// cancels that against the quantize.
#include <math.h>

#include "daemon/passes/patterns.h"

// With no more terms, no sum leaves 32 bits.
enum { MAX_DEPTH = INT32_MAX / (255 * 255) };

struct product_job {
    struct composer *composer;
    const struct node *node;
    struct tensor *operands[3];
    int64_t channels;
    struct tensor sums; // their encoding
};

static bool find_operands(struct product_job *job)
{
    const struct node *node = job->node;
    struct tensor *input = bytes_behind(node->inputs[0]),
                  *weights = weights_behind(node->inputs[1]);
    const int axis = channel_axis_of(node);
    if (!input || !weights || !tensor_elements(weights) ||
        (weights->scale_count > 1 && weights->axis != axis))
        return false;
    job->channels = weights->shape.dims[axis];
    const int first = node->op == &op_batch_matmul ? weights->shape.rank - 2 : 0;
    if (shape_product(&weights->shape, first, weights->shape.rank) / job->channels > MAX_DEPTH)
        return false;
    // Depthwise weights may differ from the input in signedness only if they are symmetric.
    if (node->op == &op_depthwise_conv2d && dtype_in(weights->dtype, DTYPES_QASYMM8) &&
        weights->dtype != input->dtype) {
        struct tensor symmetric = tensor_detached(weights);
        if (weights->dtype == DTYPE_QASYMM8 || weights->zero_point)
            return false;
        symmetric.dtype = DTYPE_QSYMM8_PER_CHANNEL;
        weights = compose_relabel(job->composer, weights, &symmetric);
    }
    job->operands[0] = input;
    job->operands[1] = weights;
    return true;
}

static bool find_scales(struct product_job *job)
{
    const size_t count = job->operands[1]->scale_count;
    float *scales = compose_alloc(job->composer, count, sizeof(*scales));
    job->sums = (struct tensor){.dtype = DTYPE_S32,
                                .scales = scales,
                                .scale_count = count,
                                .axis = job->node->outputs[0]->shape.rank - 1};
    for (size_t i = 0; i < count; i++)
        if (!isnormal(scales[i] =
                          tensor_scale(job->operands[0], 0) * tensor_scale(job->operands[1], i)))
            return false;
    return true;
}

// The bias in steps of the sums, if that changes none by more than `error`.
static bool take_bias(struct product_job *job, double error)
{
    const struct tensor *bias = bias_of(job->node);
    if (!bias)
        return true;
    int32_t *steps = compose_alloc(job->composer, (size_t)job->channels, sizeof(*steps));
    for (int64_t i = 0; i < job->channels; i++) {
        const double scale = tensor_scale(&job->sums, (size_t)i);
        double real;
        if (!real_constant(bias, i, &real) || !(fabs(real / scale) < INT32_MAX))
            return false;
        steps[i] = (int32_t)rint(real / scale);
        if (fabs(real - steps[i] * scale) > error + fabs(real) * 0x1p-22)
            return false;
    }
    job->operands[2] =
        compose_constant(job->composer, PLAIN(DTYPE_S32), SHAPE(job->channels), steps);
    return true;
}

static struct tensor *multiply(const struct product_job *job, void *params,
                               Armcld__V1__OutputStage stage, const struct tensor *encoding)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
        op_params_type(job->node->op), "output_stage");
    *(protobuf_c_boolean *)((char *)params + field->quantifier_offset) = true;
    *(Armcld__V1__OutputStage *)((char *)params + field->offset) = stage;
    struct tensor *result =
        compose_product(job->composer, job->node, params, encoding, job->operands);
    return compose(job->composer, &op_dequantize, NULL, PLAIN(DTYPE_F32), TENSORS(result));
}

static struct tensor *to_bytes(struct product_job *job)
{
    const struct tensor *output = job->node->outputs[0];
    const struct node *reader = output->use_count == 1 ? LIST_FIRST(&output->readers)->node : NULL;
    if (!reader || !quantizes(reader))
        return NULL;
    const struct tensor *encoding = reader->outputs[0];
    for (size_t i = 0; i < job->sums.scale_count; i++)
        if (!isfinite(job->sums.scales[i] / tensor_scale(encoding, 0)))
            return NULL;
    // A small part of the output's own rounding.
    if (!take_bias(job, tensor_scale(encoding, 0) / 32))
        return NULL;
    return multiply(job, params_for_bytes(job->composer, job->node, encoding),
                    ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_FLOAT_HALF_EVEN, encoding);
}

static struct tensor *to_sums(struct product_job *job)
{
    static float unbounded[] = {-INFINITY, INFINITY};
    struct composer *composer = job->composer;
    const bool has_bias = take_bias(job, 0);
    void *params = compose_same_params(composer, job->node);
    params_set_clamp(params, unbounded);
    struct tensor *result =
        multiply(job, params, ARMCLD__V1__OUTPUT_STAGE__OUTPUT_STAGE_NONE, &job->sums);
    if (has_bias && !is_clamped(job->node))
        return result;
    const struct op *op = has_bias ? &op_clamp : &op_add;
    const struct real_range range = params_range(job->node->params);
    params = compose_params(composer, op);
    params_set_clamp(params,
                     compose_copy(composer, (float[]){range.low, range.high}, sizeof(float[2])));
    return compose(composer, op, params, NULL,
                   TENSORS(result, has_bias ? NULL : bias_of(job->node)));
}

struct tensor *integer_products(struct composer *composer, const struct node *node)
{
    struct product_job job = {.composer = composer, .node = node};
    if (!is_product(node) || !find_operands(&job) || !find_scales(&job))
        return NULL;
    return to_bytes(&job) ?: to_sums(&job);
}
