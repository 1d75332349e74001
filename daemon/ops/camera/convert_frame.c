// A camera's frame becomes a model's input: cropped, scaled, converted, normalised and quantized.
#include <inttypes.h>
#include <math.h>

#include "daemon/ops/camera/pixels.h"

enum { FRAME, BOXES };
// A CPU's work-item spreads the cost of finding its place over many pixels.
enum { CPU_RUN = 32, GPU_RUN = 2, PIXEL_WORK = 200, SAMPLE_WORK = 12 };

static int channels_of(const Armcld__V1__FrameParams *params)
{
    return params->colours == ARMCLD__V1__COLOURS__COLOURS_GREY ? 1 : COMPONENTS;
}

static bool read_view(const struct node *node, struct view *view, struct status *status)
{
    const Armcld__V1__FrameParams *params = node->params;
    *view = (struct view){.has_boxes = node->inputs[BOXES] != NULL, .fit = (int)params->fit};
    return view_read_crop(view, params->width, params->height, params->crop, params->n_crop,
                          status) &&
           view_read_size(view, "output_size", params->output_size, params->n_output_size, status);
}

// The most pixels of the frame in one of the output.
static int64_t window_pixels(const struct view *view)
{
    int64_t width = divide_up(view->crop.width, view->width),
            height = divide_up(view->crop.height, view->height);
    // Rounding may take a third off a letterbox's short side.
    if (view->fit != FIT_STRETCH)
        width = height = divide_up(3 * max64(width, height), 2);
    return min64(width + 1, view->crop.width) * min64(height + 1, view->crop.height);
}

static bool check_per_channel(const char *name, const float *values, size_t count, int channels,
                              bool may_be_zero, struct status *status)
{
    if (count > 1 && count != (size_t)channels)
        return status_fail(status, STATUS_PARAM,
                           "%s has %zu values; it takes one, or one for each of %d channels", name,
                           count, channels);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]) || (values[i] == 0 && !may_be_zero))
            return status_fail(status, STATUS_PARAM, "%s holds %g; it must be finite%s", name,
                               values[i], may_be_zero ? "" : ", and not 0");
    return true;
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__FrameParams *params = node->params;
    const struct tensor *frame = node->inputs[FRAME], *boxes = node->inputs[BOXES];
    struct tensor *output = node->outputs[0];
    const int64_t images = boxes ? boxes->shape.dims[0] : 1;
    const int channels = channels_of(params);
    struct pixels pixels;
    struct view view;
    if (!pixels_locate(params, &pixels, status) || !read_view(node, &view, status) ||
        (boxes && !require_shape(boxes, SHAPE(images, 4), status)) ||
        !check_per_channel("mean", params->mean, params->n_mean, channels, true, status) ||
        !check_per_channel("std", params->std, params->n_std, channels, false, status) ||
        !require_scale(output, status) ||
        !require_terms(frame, window_pixels(&view), MAX_WINDOW_TERMS, status))
        return false;
    if (params->fill < 0 || params->fill >= LEVELS)
        return status_fail(status, STATUS_PARAM, "fill is %d; it must be from 0 to 255",
                           params->fill);
    if (tensor_bytes(frame) < pixels.used_bytes)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has %" PRId64 " bytes; with its offsets and strides, a "
                           "frame of %dx%d needs %" PRId64,
                           frame->name, tensor_bytes(frame), params->width, params->height,
                           pixels.used_bytes);
    output->shape = image_shape(params->layout, images, view.height, view.width, channels);
    output->rows = boxes ? boxes->rows : NULL;
    return true;
}

// `zeros` are the components' values for black.
static struct mix mix_of(double first, double second, double third, const int *zeros)
{
    struct mix mix = {(int)lround(ldexp(first, MATRIX_BITS)),
                      (int)lround(ldexp(second, MATRIX_BITS)),
                      (int)lround(ldexp(third, MATRIX_BITS)), 1 << (MATRIX_BITS + SAMPLE_BITS - 1)};
    mix.offset -=
        (mix.first * zeros[0] + mix.second * zeros[1] + mix.third * zeros[2]) * (1 << SAMPLE_BITS);
    return mix;
}

static void mix_yuv(const Armcld__V1__FrameParams *params, struct conversion *job)
{
    const bool is_709 = params->matrix == ARMCLD__V1__MATRIX__MATRIX_BT709;
    const double red = is_709 ? 0.2126 : 0.299, blue = is_709 ? 0.0722 : 0.114;
    const double luma = params->full_range ? 1 : 255.0 / 219;
    const double chroma = params->full_range ? 1 : 255.0 / 224;
    const double from_v = 2 * (1 - red) * chroma, from_u = 2 * (1 - blue) * chroma;
    const double green = 1 - red - blue;
    const int zeros[] = {params->full_range ? 0 : 16, 128, 128};
    job->is_grey = job->channels == 1;
    job->red = mix_of(luma, 0, job->is_grey ? 0 : from_v, zeros);
    job->green = mix_of(luma, -from_u * blue / green, -from_v * red / green, zeros);
    job->blue = mix_of(luma, from_u, 0, zeros);
}

static void choose_mixes(const Armcld__V1__FrameParams *params, enum colour_model model,
                         struct conversion *job)
{
    static const int zeros[COMPONENTS] = {0};
    job->is_grey = model == COLOUR_GREY;
    job->red = job->channels == 1 ? mix_of(0.299, 0.587, 0.114, zeros) : mix_of(1, 0, 0, zeros);
    job->green = mix_of(0, 1, 0, zeros);
    job->blue = mix_of(0, 0, 1, zeros);
    if (model == COLOUR_YUV)
        mix_yuv(params, job);
    if (params->colours == ARMCLD__V1__COLOURS__COLOURS_BGR) {
        const struct mix red = job->red;
        job->red = job->blue;
        job->blue = red;
    }
}

static uint32_t stored_bits(const struct node *node, int channel, int level)
{
    const Armcld__V1__FrameParams *params = node->params;
    const struct tensor *output = node->outputs[0];
    const float mean = params->n_mean ? params->mean[params->n_mean > 1 ? channel : 0] : 0;
    const float std = params->n_std ? params->std[params->n_std > 1 ? channel : 0] : 1;
    const union {
        float real;
        uint32_t bits;
    } value = {((float)level - mean) / std};
    if (output->dtype == DTYPE_F32)
        return value.bits;
    const struct dtype_info *type = dtype_info(output->dtype);
    const double stored = rint((double)value.real / tensor_scale(output, 0)) + output->zero_point;
    return (uint32_t)(int32_t)fmin(fmax(stored, (double)type->min), (double)type->max);
}

static void lower(const void *context, struct plan *plan)
{
    const struct node *node = context;
    const Armcld__V1__FrameParams *params = node->params;
    const struct tensor *boxes = node->inputs[BOXES], *output = node->outputs[0];
    const struct image image = image_of(&output->shape, params->layout);
    const buffer_id count = wanted_rows(node, NULL);
    struct conversion job = {
        .frame_bytes = (int)tensor_bytes(node->inputs[FRAME]),
        .fill = params->fill,
        .images = (int)image.batch,
        .is_counted = count != 0,
        .run = plan->device.is_cpu ? CPU_RUN : GPU_RUN,
        .channels = (int)image.channels,
        .channel_stride = (int)image.channel_stride,
        .pixel_stride = (int)image.x_stride,
        .element_size = dtype_info(output->dtype)->size,
    };
    struct pixels pixels;
    buffer_id table;
    uint32_t *values = plan_table(plan, image.channels * LEVELS * (int64_t)sizeof(*values), &table);
    if (!values || !pixels_locate(params, &pixels, &plan->status) ||
        !read_view(node, &job.view, &plan->status))
        return;
    for (int i = 0; i < job.channels * LEVELS; i++)
        values[i] = stored_bits(node, i / LEVELS, i % LEVELS);
    job.first = pixels.components[0];
    job.second = pixels.components[1];
    job.third = pixels.components[2];
    choose_mixes(params, pixels.model, &job);
    const int64_t pixel_work = PIXEL_WORK + SAMPLE_WORK * window_pixels(&job.view);
    job.run = (int)clamp64(MAX_WINDOW_TERMS / pixel_work, 1, job.run);
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(plan, "camera/frame.cl", "-DFIRST_STEP=%d -DOTHER_STEP=%d",
                                    job.first.step, job.second.step),
            .kernel = "convert_frame",
            .args = ARGS(READS(node->inputs[FRAME]->buffer), READS(boxes ? boxes->buffer : 0),
                         READS(count), READS(table), WRITES(output->buffer), VALUE(job)),
            .global = {(size_t)divide_up(image.width, job.run),
                       (size_t)(image.batch * image.height), 1},
            .work = job.run * pixel_work,
        });
}

const struct variant variant_convert_frame_portable = {.name = "convert_frame.portable",
                                                       .lower = lower};

const struct op op_convert_frame = {
    .name = "convert_frame",
    .inputs =
        {{.role = "frame", .dtypes = DTYPE_BIT(U8)},
         {.role = "boxes", .dtypes = DTYPE_BIT(F32), .optional = true, .variable_rows = true}},
    .outputs = {{.role = "output",
                 .dtypes = DTYPE_BIT(F32) | DTYPE_BIT(U8) | DTYPE_BIT(S8) | DTYPES_QASYMM8}},
    .check = check,
    .family = "convert_frame",
};
