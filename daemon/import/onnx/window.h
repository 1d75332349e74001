// What convolutions, pooling and resizing share: images in NCHW, and windows that slide over them.
#pragma once

#include "daemon/import/onnx/steps.h"

enum { FIRST_SIDE = 2, MAX_SIDES = MAX_RANK - FIRST_SIDE };

// Along one side of an image.
struct slide {
    int64_t size, stride, dilation;
    int64_t before, after; // padding
};

struct slides {
    int count;
    struct slide along[MAX_SIDES];
};

static inline int64_t slide_extent(const struct slide *slide)
{
    return (slide->size - 1) * slide->dilation + 1;
}

enum auto_pad { AUTO_PAD_NONE, AUTO_PAD_VALID, AUTO_PAD_UPPER, AUTO_PAD_LOWER };
enum auto_pad read_auto_pad(struct onnx_node *node);
// The node's attributes. The window has the size of `weights` unless that is NULL.
struct slides read_slides(struct onnx_node *node, struct value x, const struct shape *weights);
// With a side of 1 before a single one, as operators' parameters have them.
struct image_window {
    int32_t size[2], stride[2], dilation[2], padding[4];
};
struct image_window *image_window_of(struct onnx_node *node, const struct slides *slides);

// For images with one side or two, and for weights, whose axes are in the same order.
struct value to_channels_last(struct onnx_node *node, struct value x);
struct value from_channels_last(struct onnx_node *node, struct value x, int sides);
// For an operator's optional input `count`.
struct value count_of_images(struct onnx_node *node, struct value x);

// For each place along an axis of the result, `width` places of the input. A place that is out of
// range holds 0.
struct taps {
    int64_t count, width;
    int32_t *places;
    float *weights;
};
struct taps taps_new(struct onnx_node *node, int64_t count, int64_t width);
// With `op_sum` the weighted sum of each place's taps, and with `op_reduce_max` their largest.
struct value apply_taps(struct onnx_node *node, const struct op *op, struct value x, int axis,
                        struct taps taps);
