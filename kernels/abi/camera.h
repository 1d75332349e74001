// The arguments of convert_frame, decode_yolo and select_objects.
#pragma once

#include "kernels/abi/encoding.h"
#include "kernels/abi/spare.h"

enum { FIT_STRETCH, FIT_LETTERBOX, FIT_CORNER };
enum { LEVELS = 256, MATRIX_BITS = 14, SAMPLE_BITS = 4, YOLOX_FIRST_STRIDE = 8 };

struct rectangle {
    int x, y, width, height;
};

// Which part of a frame a model sees, and how.
struct view {
    struct rectangle crop; // with a tensor of boxes, what they are clipped to
    int has_boxes;
    int width, height; // of the model's input
    int fit;
};

// Y, U or V, or else red, green or blue. One sample serves 1 << shift pixels.
struct component {
    int offset, stride, step; // in bytes
    int shift_x, shift_y;
};

// An output channel, as a sum over the components.
struct mix {
    int first, second, third, offset;
};

struct conversion {
    SPARE_MEMBER;
    struct view view;
    struct component first, second, third;
    struct mix red, green, blue; // in the output's order
    int frame_bytes;
    int is_grey; // only the first component counts
    int fill;
    int images, is_counted;
    int run; // pixels for each work-item
    int channels, channel_stride, pixel_stride, element_size;
};

struct yolo {
    struct encoding input;
    int anchors, classes;
    int anchor_stride, value_stride;
    int has_objectness, is_on_grid;
    int width, height;
    float score_scale;
    float class_spacing;
};

struct selection {
    struct view view;
    int is_scaled, ssd_boxes;
    int class_storage;
    int boxes, candidates, has_indices, is_counted;
    int wanted_classes;
    int rows;
    float score_threshold;
};
