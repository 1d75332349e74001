// Resize and Upsample. The resizing operators take the usual cases. For the others, the places and
// weights along each axis are worked out here, in binary32 as ONNX Runtime has them.
#include <inttypes.h>
#include <math.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/import/onnx/window.h"

enum filter { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC };
enum mapping {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    HALF_PIXEL_FOR_NN,
    CROP
};
enum nearest_rule { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL };

struct stretch {
    int64_t from, to;
    float scale;
    float exact;      // `to`, before it was rounded
    float start, end; // of a crop, as shares of the axis
};

struct resizing {
    enum filter filter;
    enum mapping mapping;
    enum nearest_rule rounding;
    bool is_early; // before opset 11, which rounds by the direction of the change
    bool excludes_outside, antialias;
    float cubic;
    struct stretch along[MAX_RANK];
};

static void keep_aspect_ratio(struct onnx_node *node, struct resizing *resizing, unsigned axes)
{
    const int policy = onnx_choice(node, "keep_aspect_ratio_policy",
                                   CHOICES("stretch", "not_larger", "not_smaller"));
    float scale = NAN;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (axes >> axis & 1)
            scale = (policy == 1 ? fminf : fmaxf)(scale, resizing->along[axis].scale);
    for (int axis = 0; policy && axis < MAX_RANK; axis++) {
        struct stretch *stretch = &resizing->along[axis];
        if (axes >> axis & 1) {
            stretch->scale = scale;
            stretch->exact = roundf(scale * (float)stretch->from);
            stretch->to = (int64_t)fminf(stretch->exact, 0x1p31F);
        }
    }
}

static void read_stretches(struct onnx_node *node, struct value x, struct resizing *resizing)
{
    const struct numbers axes = onnx_numbers(node, "axes", NO_INPUT);
    const size_t count = axes.count ?: (size_t)value_rank(x);
    const struct numbers scales = onnx_list(node, "scales", resizing->is_early ? 1 : 2, count),
                         sizes = onnx_list(node, "sizes", 3, count);
    const struct numbers crop =
        resizing->mapping == CROP ? onnx_list(node, "roi", 1, 2 * count) : (struct numbers){0};
    if (!scales.count && !sizes.count)
        onnx_invalid(node, "it has neither scales nor sizes");
    for (int axis = 0; axis < value_rank(x); axis++) {
        const int64_t size = value_shape(x)->dims[axis];
        resizing->along[axis] = (struct stretch){size, size, 1, (float)size, 0, 1};
    }
    unsigned named = 0;
    for (size_t i = 0; i < count; i++) {
        const int axis = onnx_axis(node, number_at(axes, i, (int64_t)i), value_rank(x));
        struct stretch *stretch = &resizing->along[axis];
        stretch->scale =
            sizes.count ? (float)sizes.items[i] / (float)stretch->from : (float)scales.items[i];
        stretch->exact =
            sizes.count ? (float)sizes.items[i] : stretch->scale * (float)stretch->from;
        if (!(stretch->exact >= 1 && stretch->exact < 0x1p31F && stretch->from))
            onnx_invalid(
                node, "it makes axis %d, of size %" PRId64 ", %g long; both must be from 1 to %d",
                axis, stretch->from, stretch->exact, INT32_MAX);
        stretch->to = sizes.count ? number_at(sizes, i, 1) : (int64_t)stretch->exact;
        stretch->start = crop.count ? (float)crop.items[i] : 0;
        stretch->end = crop.count ? (float)crop.items[count + i] : 1;
        named |= 1U << axis;
    }
    if (sizes.count)
        keep_aspect_ratio(node, resizing, named);
}

static struct resizing read_resizing(struct onnx_node *node, struct value x)
{
    const bool is_early = onnx_is(node, "Upsample") || node->import->opset < 11;
    const int filter = onnx_choice(node, "mode", CHOICES("nearest", "linear", "cubic", "bilinear"));
    struct resizing resizing = {
        .filter = filter > FILTER_CUBIC ? FILTER_LINEAR : filter,
        .mapping = is_early
                       ? ASYMMETRIC
                       : onnx_choice(node, "coordinate_transformation_mode",
                                     CHOICES("half_pixel", "half_pixel_symmetric",
                                             "pytorch_half_pixel", "align_corners", "asymmetric",
                                             "tf_half_pixel_for_nn", "tf_crop_and_resize")),
        .rounding =
            onnx_choice(node, "nearest_mode",
                        CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
        .is_early = is_early,
        .excludes_outside = onnx_int(node, "exclude_outside", 0),
        .antialias = onnx_int(node, "antialias", 0),
        .cubic = onnx_float(node, "cubic_coeff_a", -0.75F)};
    read_stretches(node, x, &resizing);
    return resizing;
}

static float source_of(const struct resizing *resizing, const struct stretch *stretch,
                       int64_t place)
{
    const float x = (float)place, last = (float)stretch->from - 1,
                centred = (x + 0.5F) / stretch->scale - 0.5F;
    switch (resizing->mapping) {
    case HALF_PIXEL:
        return centred;
    case HALF_PIXEL_SYMMETRIC:
        return (float)stretch->from / 2 * (1 - (float)stretch->to / stretch->exact) +
               (x + 0.5F) / stretch->scale - 0.5F;
    case PYTORCH_HALF_PIXEL:
        return stretch->to > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return stretch->to > 1 ? x * last / (stretch->exact - 1) : 0;
    case ASYMMETRIC:
        return x / stretch->scale;
    case HALF_PIXEL_FOR_NN:
        return (x + 0.5F) / stretch->scale;
    default:
        return stretch->to > 1 ? stretch->start * last + x * (stretch->end - stretch->start) *
                                                             last / (stretch->exact - 1)
                               : (stretch->start + stretch->end) / 2 * last;
    }
}

static int32_t place_within(float place, const struct stretch *stretch)
{
    return (int32_t)fmin(fmax(place, 0), (double)stretch->from - 1);
}

static int32_t nearest_to(const struct resizing *resizing, const struct stretch *stretch,
                          int64_t place)
{
    const float source = source_of(resizing, stretch, place), below = floorf(source);
    const enum nearest_rule rounding = !resizing->is_early  ? resizing->rounding
                                       : stretch->scale < 1 ? CEIL
                                                            : FLOOR;
    const bool goes_up = rounding == CEIL ? source > below
                         : rounding == PREFER_CEIL
                             ? source - below >= 0.5F
                             : rounding == PREFER_FLOOR && source - below > 0.5F;
    return place_within(below + (float)goes_up, stretch);
}

static float weight_at(const struct resizing *resizing, float distance)
{
    const float a = resizing->cubic, x = fabsf(distance);
    if (resizing->filter == FILTER_LINEAR)
        return fmaxf(1 - x, 0);
    return x <= 1  ? ((a + 2) * x - (a + 3)) * x * x + 1
           : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
                   : 0;
}

static struct value interpolate(struct onnx_node *node, const struct resizing *resizing,
                                struct value x, int axis)
{
    const struct stretch *stretch = &resizing->along[axis];
    const float narrowing = resizing->antialias ? fminf(stretch->scale, 1) : 1;
    const int64_t reach =
        (int64_t)ceilf((resizing->filter == FILTER_LINEAR ? 1.0F : 2.0F) / narrowing);
    const struct taps taps = taps_new(node, stretch->to, 2 * reach);
    for (int64_t i = 0; i < taps.count; i++) {
        const float source = source_of(resizing, stretch, i);
        float *weights = taps.weights + i * taps.width, total = 0;
        for (int64_t tap = 0; tap < taps.width; tap++) {
            const float place = floorf(source) + (float)(tap + 1 - reach);
            const int32_t within = taps.places[i * taps.width + tap] = place_within(place, stretch);
            weights[tap] = resizing->excludes_outside && (float)within != place
                               ? 0
                               : weight_at(resizing, (place - source) * narrowing);
            total += weights[tap];
        }
        for (int64_t tap = 0; total > 0 && tap < taps.width; tap++)
            weights[tap] /= total;
    }
    return apply_taps(node, &op_sum, x, axis, taps);
}

static struct value pick_nearest(struct onnx_node *node, const struct resizing *resizing,
                                 struct value x, int axis)
{
    const struct stretch *stretch = &resizing->along[axis];
    int32_t *places = onnx_alloc(node, stretch->to, sizeof(*places));
    for (int64_t i = 0; i < stretch->to; i++)
        places[i] = nearest_to(resizing, stretch, i);
    return value_gather(node, x, value_table(node, DTYPE_S32, SHAPE(stretch->to), places), axis);
}

static struct value fill_outside(struct onnx_node *node, const struct resizing *resizing,
                                 struct value x, int axis)
{
    const struct stretch *stretch = &resizing->along[axis];
    bool *inside = onnx_alloc(node, stretch->to, sizeof(*inside));
    for (int64_t i = 0; i < stretch->to; i++)
        inside[i] = source_of(resizing, stretch, i) >= 0 &&
                    source_of(resizing, stretch, i) <= (float)stretch->from - 1;
    const struct value mask = value_along(
        node, value_table(node, DTYPE_BOOL, SHAPE(stretch->to), inside), axis, value_rank(x));
    x = value_plain(node, x);
    return value_select(
        node, mask, x,
        value_scalar(node, x.tensor->dtype, onnx_float(node, "extrapolation_value", 0)));
}

static bool is_idle(const struct resizing *resizing, int axis)
{
    const struct stretch *stretch = &resizing->along[axis];
    return stretch->scale == 1 && stretch->start == 0 && stretch->end == 1;
}

// Whether resize_bilinear, or resize_nearest_neighbor between pixels' centres, does the same.
static bool is_usual(const struct resizing *resizing, int axis)
{
    enum { MAX_SIDE = 1 << 14 };
    const struct stretch *stretch = &resizing->along[axis];
    if (stretch->exact != (float)stretch->to || max64(stretch->to, stretch->from) > MAX_SIDE ||
        resizing->mapping == CROP)
        return false;
    if (resizing->filter != FILTER_NEAREST)
        return resizing->filter == FILTER_LINEAR && resizing->mapping != HALF_PIXEL_FOR_NN &&
               stretch->to > 1 && !(resizing->antialias && stretch->scale < 1);
    bool repeats = stretch->to % stretch->from == 0 && stretch->to / stretch->from <= 256;
    for (int64_t i = 0; repeats && i < stretch->to; i++)
        repeats = nearest_to(resizing, stretch, i) == i / (stretch->to / stretch->from);
    return repeats;
}

static struct value resize_image(struct onnx_node *node, const struct resizing *resizing,
                                 struct value x, int first_side)
{
    const bool is_nearest = resizing->filter == FILTER_NEAREST;
    const struct op *op = is_nearest ? &op_resize_nearest_neighbor : &op_resize_bilinear;
    Armcld__V1__ResizeParams *params = onnx_params(node, op);
    params->n_output_size = 2;
    params->output_size = compose_ints(
        &node->composer,
        (int64_t[]){resizing->along[first_side].to, resizing->along[first_side + 1].to}, 2);
    SET(*params, half_pixel_centers, is_nearest || resizing->mapping < ALIGN_CORNERS);
    SET(*params, align_corners, !is_nearest && resizing->mapping == ALIGN_CORNERS);
    const int channels = first_side == FIRST_SIDE ? 1 : 3;
    return value_move_axis(
        node, value_step(node, op, params, NULL, 1, VALUES(value_move_axis(node, x, channels, 3))),
        3, channels);
}

static struct value resize(struct onnx_node *node, const struct resizing *resizing, struct value x)
{
    unsigned changed = 0;
    for (int axis = 0; axis < value_rank(x); axis++)
        changed |= (unsigned)!is_idle(resizing, axis) << axis;
    if (x.length && changed >> x.axis & 1)
        refuse_length(node);
    for (int side = FIRST_SIDE; changed && value_rank(x) == 4 && side > 0; side--)
        if (!(changed & ~(3U << side)) && is_usual(resizing, side) && is_usual(resizing, side + 1))
            return resize_image(node, resizing, x, side);
    for (int axis = MAX_RANK - 1; axis >= 0; axis--)
        if (changed >> axis & 1)
            x = (resizing->filter == FILTER_NEAREST ? pick_nearest : interpolate)(node, resizing, x,
                                                                                  axis);
    for (int axis = 0; resizing->mapping == CROP && axis < value_rank(x); axis++)
        if (changed >> axis & 1)
            x = fill_outside(node, resizing, x, axis);
    return x;
}

// Interpolated integers are truncated.
struct value onnx_resize(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const struct resizing resizing = read_resizing(node, x);
    if (resizing.filter == FILTER_NEAREST)
        return resize(node, &resizing, x);
    return value_cast(node, resize(node, &resizing, value_cast(node, x, DTYPE_F32)),
                      value_plain(node, x).tensor->dtype);
}
