#include "daemon/import/pipeline/feed.h"

#include <inttypes.h>

#include "proto/fields.h"

Armcld__V1__FrameParams frame_params_of(const Armcld__V1__Pipeline *pipeline)
{
    Armcld__V1__FrameParams params = ARMCLD__V1__FRAME_PARAMS__INIT;
    SET(params, pixel_format, pipeline->pixel_format);
    SET(params, width, pipeline->width);
    SET(params, height, pipeline->height);
    SET(params, matrix, pipeline->matrix);
    SET(params, full_range, pipeline->full_range);
    SET(params, fill, pipeline->fill);
    params.offsets = pipeline->offsets;
    params.n_offsets = pipeline->n_offsets;
    params.strides = pipeline->strides;
    params.n_strides = pipeline->n_strides;
    params.crop = pipeline->crop;
    params.n_crop = pipeline->n_crop;
    return params;
}

static void set_normalisation(struct composer *composer, Armcld__V1__FrameParams *params,
                              const float *mean, size_t mean_count, const float *std,
                              size_t std_count)
{
    params->mean = compose_copy(composer, mean, mean_count * sizeof(*mean));
    params->n_mean = mean_count;
    params->std = compose_copy(composer, std, std_count * sizeof(*std));
    params->n_std = std_count;
}

static void set_scaling(struct composer *composer, Armcld__V1__FrameParams *params, float mean,
                        float std)
{
    set_normalisation(composer, params, &mean, 1, &std, 1);
}

// Returns the encoding in which the result is right.
static const struct tensor *normalise(struct composer *composer, Armcld__V1__FrameParams *params,
                                      const struct tensor *input, const struct metadata *metadata,
                                      Armcld__V1__Detector kind, const struct feed_options *options)
{
    static const struct tensor unsigned_bytes = {.dtype = DTYPE_U8},
                               signed_bytes = {.dtype = DTYPE_S8};
    const bool is_signed = dtype_info(input->dtype)->min < 0;
    const bool is_real = dtype_in(input->dtype, DTYPES_FLOAT) || input->scale_count;
    const bool is_bytes = dtype_info(input->dtype)->size == 1;
    const bool has_convention = is_real && kind > DETECTOR(SSD);
    if (options->mean_count || options->std_count) {
        set_normalisation(composer, params, options->mean, options->mean_count, options->std,
                          options->std_count);
    } else if (is_bytes && !has_convention) {
        // Its range is made for the range of pixels, whatever its scale.
        set_scaling(composer, params, is_signed ? 128 : 0, 1);
        return is_signed ? &signed_bytes : &unsigned_bytes;
    } else if (metadata->std_count && !metadata->is_ultralytics) {
        set_normalisation(composer, params, metadata->mean, metadata->mean_count, metadata->std,
                          metadata->std_count);
    } else if (kind == DETECTOR(SSD)) {
        set_scaling(composer, params, 127.5F, 127.5F);
    } else if (has_convention || metadata->is_ultralytics) {
        set_scaling(composer, params, 0, kind == DETECTOR(YOLOX) ? 1 : 255);
    } else if (is_real) {
        compose_fail(composer, STATUS_PARAM,
                     "input '%s' is %s, and the model does not say how it wants its pixels; set "
                     "%smean and %sstd, such as 127.5 and 127.5, or 0 and 255",
                     input->name, dtype_info(input->dtype)->name, options->prefix, options->prefix);
    }
    return is_bytes || input->dtype == DTYPE_F32 ? input : NULL;
}

static Armcld__V1__Fit usual_fit(Armcld__V1__Detector kind)
{
    if (kind <= DETECTOR(SSD))
        return ARMCLD__V1__FIT__FIT_STRETCH;
    return kind == DETECTOR(YOLOX) || kind == DETECTOR(FASTER_RCNN)
               ? ARMCLD__V1__FIT__FIT_CORNER
               : ARMCLD__V1__FIT__FIT_LETTERBOX;
}

struct tensor *feed_model(struct composer *composer, struct tensor *frame, struct tensor *boxes,
                          Armcld__V1__FrameParams *params, const struct tensor *input,
                          const struct metadata *metadata, Armcld__V1__Detector kind,
                          const struct feed_options *options)
{
    const int64_t batch = boxes ? boxes->shape.dims[0] : 1;
    const Armcld__V1__Colours grey = ARMCLD__V1__COLOURS__COLOURS_GREY;
    struct picture picture;
    struct shape shape = input->shape;
    if (boxes && boxes->rows && shape.rank == 4 && shape.dims[0] == 1)
        shape.dims[0] = batch;
    if (!picture_of(input, &picture) || (shape.rank == 4 ? shape.dims[0] : 1) != batch)
        compose_fail(composer, STATUS_INPUT_SHAPE,
                     "input '%s' has shape %s; it must take %" PRId64 " picture%s of 1 or 3 "
                     "channels",
                     input->name, shape_text(&input->shape).text, batch, batch == 1 ? "" : "s");
    SET(*params, layout, picture.layout);
    SET(*params, fit, options->has_fit ? options->fit : usual_fit(kind));
    SET(*params, colours,
        options->has_colours      ? options->colours
        : picture.channels == 1   ? grey
        : kind == DETECTOR(YOLOX) ? ARMCLD__V1__COLOURS__COLOURS_BGR
                                  : ARMCLD__V1__COLOURS__COLOURS_RGB);
    if ((params->colours == grey) != (picture.channels == 1))
        compose_fail(composer, STATUS_CHANNELS,
                     "input '%s' has shape %s; %scolours must be grey for 1 channel, and only then",
                     input->name, shape_text(&input->shape).text, options->prefix);
    params->output_size = compose_ints(composer, (int64_t[]){picture.height, picture.width}, 2);
    params->n_output_size = 2;

    const struct tensor *encoding = normalise(composer, params, input, metadata, kind, options);
    struct tensor *pixels = compose(composer, &op_convert_frame, params,
                                    encoding ?: PLAIN(DTYPE_F32), TENSORS(frame, boxes));
    if (!encoding)
        pixels = compose(composer, input->scale_count ? &op_quantize : &op_cast, NULL, input,
                         TENSORS(pixels));
    return compose_reshape(composer, compose_relabel(composer, pixels, input), shape);
}
