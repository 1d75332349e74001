#include "daemon/ops/rules.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

bool require_rank(const struct tensor *tensor, int low, int high, struct status *status)
{
    int rank = tensor->shape.rank;
    if (rank >= low && rank <= high)
        return true;
    if (low == high)
        return status_fail(status, STATUS_RANK, "tensor '%s' has shape %s; its rank must be %d",
                           tensor->name, shape_text(&tensor->shape).text, low);
    return status_fail(status, STATUS_RANK, "tensor '%s' has shape %s; its rank must be %d to %d",
                       tensor->name, shape_text(&tensor->shape).text, low, high);
}

bool require_same_dtype(const struct tensor *tensor, const struct tensor *model,
                        struct status *status)
{
    return tensor->dtype == model->dtype ||
           status_fail(status, STATUS_DTYPE, "tensor '%s' is %s; it must be %s, like '%s'",
                       tensor->name, dtype_info(tensor->dtype)->name,
                       dtype_info(model->dtype)->name, model->name);
}

bool require_same_encoding(const struct tensor *tensor, const struct tensor *model,
                           struct status *status)
{
    if (!require_same_dtype(tensor, model, status))
        return false;
    if (tensor_scale(tensor, 0) == tensor_scale(model, 0) &&
        tensor->zero_point == model->zero_point)
        return true;
    return status_fail(status, STATUS_QUANTIZATION,
                       "tensor '%s' has scale %.9g and zero point %d; they must be %.9g and %d, "
                       "like those of '%s'",
                       tensor->name, tensor_scale(tensor, 0), tensor->zero_point,
                       tensor_scale(model, 0), model->zero_point, model->name);
}

bool require_scale(const struct tensor *tensor, struct status *status)
{
    return tensor->scale_count || !dtype_in(tensor->dtype, DTYPES_QUANTIZED) ||
           status_fail(status, STATUS_QUANTIZATION,
                       "tensor '%s' is %s and has no scale; it needs one here", tensor->name,
                       dtype_info(tensor->dtype)->name);
}

bool require_shape(const struct tensor *tensor, struct shape shape, struct status *status)
{
    return shape_equal(&tensor->shape, &shape) ||
           status_fail(status, STATUS_INPUT_SHAPE, "tensor '%s' has shape %s; it must be %s",
                       tensor->name, shape_text(&tensor->shape).text, shape_text(&shape).text);
}

bool require_terms(const struct tensor *tensor, int64_t terms, int64_t most, struct status *status)
{
    return terms <= most || status_fail(status, STATUS_LIMIT,
                                        "one output can depend on %" PRId64
                                        " elements of '%s'; the limit is %" PRId64
                                        ", since other clients would wait for it",
                                        terms, tensor->name, most);
}

bool read_ints(const char *name, const int32_t *values, size_t given, size_t count, int low,
               int64_t *out, struct status *status)
{
    if (given && given != count)
        return status_fail(status, STATUS_PARAM, "%s has %zu entries; it must have %zu", name,
                           given, count);
    for (size_t i = 0; i < count; i++) {
        if (given)
            out[i] = values[i];
        if (out[i] >= low)
            continue;
        if (!given)
            return status_fail(status, STATUS_PARAM, "%s is missing; it must have %zu entries",
                               name, count);
        return status_fail(status, STATUS_PARAM, "%s[%zu] is %d; it must be at least %d", name, i,
                           values[i], low);
    }
    return true;
}

struct image image_of(const struct shape *shape, Armcld__V1__Layout layout)
{
    const int64_t *d = shape->dims;
    if (layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW)
        return (struct image){d[0], d[2], d[3], d[1], d[3], 1, d[2] * d[3]};
    return (struct image){d[0], d[1], d[2], d[3], d[2] * d[3], d[3], 1};
}

struct shape image_shape(Armcld__V1__Layout layout, int64_t batch, int64_t height, int64_t width,
                         int64_t channels)
{
    if (layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW)
        return SHAPE(batch, channels, height, width);
    return SHAPE(batch, height, width, channels);
}

bool window_place(struct window *window, const struct image *input, Armcld__V1__PaddingMode mode,
                  const int32_t *padding, size_t padding_count, struct status *status)
{
    // Leaves kernels room to step past the edge of a tile.
    const int64_t max_padded = INT32_MAX / 2;
    int64_t pads[4] = {0};
    if (!read_ints("padding", padding, padding_count, 4, 0, pads, status))
        return false;
    if (mode != ARMCLD__V1__PADDING_MODE__PADDING_MODE_EXPLICIT &&
        (pads[0] | pads[1] | pads[2] | pads[3]))
        return status_fail(status, STATUS_PARAM,
                           "padding is given in pixels and as a mode; give only one");

    for (size_t axis = 0; axis < 2; axis++) {
        const char *side = axis ? "width" : "height";
        int64_t size = axis ? input->width : input->height, stride = window->stride[axis];
        int64_t extent = (window->size[axis] - 1) * window->dilation[axis] + 1;
        int64_t total = pads[2 * axis] + pads[2 * axis + 1];
        if (window->size[axis] < 1)
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "the kernel's %s is 0; it must be at least 1", side);
        window->before[axis] = pads[2 * axis];
        if (mode == ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME && size > 0) {
            total = max64((divide_up(size, stride) - 1) * stride + extent - size, 0);
            window->before[axis] = total / 2;
        }
        if (extent > size + total)
            return status_fail(status, STATUS_KERNEL_EXTENT,
                               "the dilated kernel's %s is %" PRId64
                               "; it must not exceed the padded input's, %" PRId64,
                               side, extent, size + total);
        if (size + total > max_padded)
            return status_fail(status, STATUS_LIMIT,
                               "the padded input's %s is %" PRId64 "; the limit is %" PRId64, side,
                               size + total, max_padded);
        window->output[axis] = (size + total - extent) / stride + 1;
    }
    return true;
}

bool activation_range(Armcld__V1__Activation activation, const float *clamp, size_t clamp_count,
                      struct real_range *range, struct status *status)
{
    static const struct real_range named[] = {
        [ARMCLD__V1__ACTIVATION__ACTIVATION_NONE] = {-INFINITY, INFINITY},
        [ARMCLD__V1__ACTIVATION__ACTIVATION_RELU] = {0, INFINITY},
        [ARMCLD__V1__ACTIVATION__ACTIVATION_RELU1] = {-1, 1},
        [ARMCLD__V1__ACTIVATION__ACTIVATION_RELU6] = {0, 6},
    };
    *range = named[activation];
    if (!clamp_count)
        return true;
    if (clamp_count != 2)
        return status_fail(status, STATUS_PARAM, "clamp has %zu entries; it must be [min, max]",
                           clamp_count);
    if (!(clamp[0] <= clamp[1]))
        return status_fail(status, STATUS_PARAM, "clamp is [%g, %g]; min must not exceed max",
                           clamp[0], clamp[1]);
    range->low = fminf(fmaxf(range->low, clamp[0]), clamp[1]);
    range->high = fminf(fmaxf(range->high, clamp[0]), clamp[1]);
    return true;
}

static const ProtobufCFieldDescriptor *field_of(const void *params, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(
        ((const ProtobufCMessage *)params)->descriptor, name);
}

#define MEMBER(type, params, offset) (*(type *)((char *)(params) + (offset)))

struct real_range params_range(const void *params)
{
    const ProtobufCFieldDescriptor *activation = field_of(params, "activation"),
                                   *clamp = field_of(params, "clamp");
    struct real_range range;
    struct status checked;
    activation_range(activation ? MEMBER(Armcld__V1__Activation, params, activation->offset) : 0,
                     clamp ? MEMBER(float *, params, clamp->offset) : NULL,
                     clamp ? MEMBER(size_t, params, clamp->quantifier_offset) : 0, &range,
                     &checked);
    return range;
}

bool params_set_clamp(void *params, float bounds[2])
{
    const ProtobufCFieldDescriptor *clamp = field_of(params, "clamp");
    if (clamp) {
        MEMBER(float *, params, clamp->offset) = bounds;
        MEMBER(size_t, params, clamp->quantifier_offset) = 2;
    }
    return clamp;
}

static int32_t quantize_bound(float bound, const struct tensor *output)
{
    const struct dtype_info *type = dtype_info(output->dtype);
    double stored = (double)roundf(bound / tensor_scale(output, 0)) + output->zero_point;
    return (int32_t)fmin(fmax(stored, (double)type->min), (double)type->max);
}

struct stored_range quantize_range(struct real_range range, const struct tensor *output)
{
    return (struct stored_range){quantize_bound(range.low, output),
                                 quantize_bound(range.high, output)};
}

struct fixed_point fixed_point_of(double real)
{
    int exponent;
    int64_t multiplier = llround(ldexp(frexp(fmin(fabs(real), 0x1p62), &exponent), 31));
    if (multiplier == INT64_C(1) << 31) {
        multiplier /= 2;
        exponent++;
    }
    // Below this, every int32 scales to 0.
    if (exponent < -31)
        return (struct fixed_point){0, 0};
    return (struct fixed_point){(int32_t)(real < 0 ? -multiplier : multiplier), exponent};
}

enum storage storage_of(const struct tensor *tensor)
{
    const struct dtype_info *type = dtype_info(tensor->dtype);
    if (dtype_in(tensor->dtype, DTYPES_FLOAT))
        return type->size == 4 ? STORAGE_F32 : STORAGE_F16;
    if (tensor->dtype == DTYPE_BOOL)
        return STORAGE_BOOL;
    if (type->size == 1)
        return type->min ? STORAGE_S8 : STORAGE_U8;
    if (type->size == 2)
        return type->min ? STORAGE_S16 : STORAGE_U16;
    return type->size == 8 ? STORAGE_S64 : type->min ? STORAGE_S32 : STORAGE_U32;
}

bool share_rows(const struct tensor *input, struct tensor **rows, struct status *status)
{
    if (!input->rows)
        return true;
    if (*rows && *rows != input->rows)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "the rows of tensor '%s' are counted by '%s', and another input's by "
                           "'%s'; they must share one count",
                           input->name, input->rows->name, (*rows)->name);
    *rows = input->rows;
    return true;
}

bool require_one_element(const struct tensor *tensor, struct status *status)
{
    return !tensor || tensor_elements(tensor) == 1 ||
           status_fail(status, STATUS_INPUT_SHAPE,
                       "tensor '%s' has shape %s; it must have one element", tensor->name,
                       shape_text(&tensor->shape).text);
}

buffer_id wanted_rows(const struct node *node, const struct tensor *count)
{
    const struct tensor *rows = node->outputs[0]->rows;
    return count ? count->buffer : rows ? rows->row_count : 0;
}

const char *exact_math_options(const struct plan *plan)
{
    return plan->device.features & FEATURE_EXACT_DIVIDE
               ? "-cl-fp32-correctly-rounded-divide-sqrt -DNATIVE_DIVIDE"
               : "";
}

int unit_of(int64_t bytes)
{
    return 1 << __builtin_ctzll((uint64_t)bytes | 16);
}

struct spacing spacing_of(const struct tensor *tensor, int axis)
{
    const struct placement placement = placement_of(tensor);
    return (struct spacing){(int)placement.start,
                            (int)placement_pitch(placement, &tensor->shape, axis)};
}

bool has_aligned_pixels(const struct tensor *image, const struct placement *placement)
{
    const int64_t size = dtype_info(image->dtype)->size;
    const int64_t pitch = placement_pitch(*placement, &image->shape, 3);
    return pitch && (placement->start | pitch) * size % unit_of(image->shape.dims[3] * size) == 0;
}
