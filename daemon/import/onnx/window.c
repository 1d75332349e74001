#include "daemon/import/onnx/window.h"

#include <inttypes.h>

// So that products of these stay far within 64 bits.
enum { MAX_STEP = 1 << 24 };

enum auto_pad read_auto_pad(struct onnx_node *node)
{
    return onnx_choice(node, "auto_pad", CHOICES("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
}

static int64_t checked(struct onnx_node *node, const char *name, int64_t value, int64_t least)
{
    if (value < least || value > MAX_STEP)
        onnx_invalid(node, "its '%s' has %" PRId64 "; each must be from %" PRId64 " to %d", name,
                     value, least, MAX_STEP);
    return value;
}

struct slides read_slides(struct onnx_node *node, struct value x, const struct shape *weights)
{
    onnx_require_rank(node, x, FIRST_SIDE + 1, MAX_RANK);
    if (x.length && x.axis)
        refuse_length(node);
    const size_t count = (size_t)(value_rank(x) - FIRST_SIDE);
    const enum auto_pad mode = read_auto_pad(node);
    const struct numbers sizes = onnx_list(node, "kernel_shape", NO_INPUT, count),
                         strides = onnx_list(node, "strides", NO_INPUT, count),
                         dilations = onnx_list(node, "dilations", NO_INPUT, count),
                         pads = onnx_list(node, "pads", NO_INPUT, 2 * count);
    struct slides slides = {.count = (int)count};
    for (size_t side = 0; side < count; side++) {
        struct slide *slide = &slides.along[side];
        slide->size =
            checked(node, "kernel_shape",
                    weights ? weights->dims[FIRST_SIDE + side] : number_at(sizes, side, 0), 1);
        slide->stride = checked(node, "strides", number_at(strides, side, 1), 1);
        slide->dilation = checked(node, "dilations", number_at(dilations, side, 1), 1);
        if (mode == AUTO_PAD_NONE) {
            slide->before = checked(node, "pads", number_at(pads, side, 0), 0);
            slide->after = checked(node, "pads", number_at(pads, count + side, 0), 0);
        } else if (mode != AUTO_PAD_VALID) {
            const int64_t size = value_shape(x)->dims[FIRST_SIDE + side];
            const int64_t total = max64((divide_up(size, slide->stride) - 1) * slide->stride +
                                            slide_extent(slide) - size,
                                        0);
            slide->before = (total + (mode == AUTO_PAD_LOWER)) / 2;
            slide->after = total - slide->before;
        }
    }
    return slides;
}

struct image_window *image_window_of(struct onnx_node *node, const struct slides *slides)
{
    struct image_window *window = onnx_alloc(node, 1, sizeof(*window));
    for (size_t side = 0; side < 2; side++) {
        const int own = (int)side + slides->count - 2;
        const struct slide slide = own < 0 ? (struct slide){1, 1, 1, 0, 0} : slides->along[own];
        window->size[side] = (int32_t)slide.size;
        window->stride[side] = (int32_t)slide.stride;
        window->dilation[side] = (int32_t)slide.dilation;
        window->padding[2 * side] = (int32_t)clamp64(slide.before, 0, INT32_MAX);
        window->padding[2 * side + 1] = (int32_t)clamp64(slide.after, 0, INT32_MAX);
    }
    return window;
}

struct value to_channels_last(struct onnx_node *node, struct value x)
{
    x = value_move_axis(node, x, 1, value_rank(x) - 1);
    return value_rank(x) == 4 ? x : value_unsqueeze(node, x, 1U << 1);
}

struct value from_channels_last(struct onnx_node *node, struct value x, int sides)
{
    return value_move_axis(node, sides == 2 ? x : value_squeeze(node, x, 1U << 1), sides + 1, 1);
}

struct value count_of_images(struct onnx_node *node, struct value x)
{
    return value_of(varies_along(x, 0) ? length_count(node, x.length) : NULL);
}

struct taps taps_new(struct onnx_node *node, int64_t count, int64_t width)
{
    const int64_t all = size_multiply(count, width);
    return (struct taps){count, width, onnx_alloc(node, all, sizeof(int32_t)),
                         onnx_alloc(node, all, sizeof(float))};
}

struct value apply_taps(struct onnx_node *node, const struct op *op, struct value x, int axis,
                        struct taps taps)
{
    if (varies_along(x, axis))
        refuse_length(node);
    struct shape shape = SHAPE(taps.count, taps.width, 1, 1, 1, 1);
    shape.rank = 2;
    x = value_gather(node, x, value_table(node, DTYPE_S32, shape, taps.places), axis);
    shape.rank = value_rank(x) - axis;
    if (op == &op_sum)
        x = value_binary(node, &op_mul, x, value_table(node, DTYPE_F32, shape, taps.weights));
    return value_reduce(node, op, x, 2U << axis, false);
}
