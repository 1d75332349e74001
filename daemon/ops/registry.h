// The operators that a message or a model can name.
#pragma once

#include "daemon/graph/graph.h"
#include "proto/armcld.pb-c.h"

// clang-format off
#define OPERATORS(X) \
    X(depthwise_conv2d) \
    X(conv2d) \
    X(fully_connected) \
    X(gemm_lowp) \
    X(quantize_down) \
    X(compute_all_anchors) \
    X(bbox_transform) \
    X(generate_proposals) \
    X(box_nms_limit) \
    X(roi_align) \
    X(detection_postprocess) \
    X(strided_slice) \
    X(reshape) \
    X(squeeze) \
    X(concatenation) \
    X(pad) \
    X(transpose) \
    X(resize_bilinear) \
    X(resize_nearest_neighbor) \
    X(add) \
    X(sub) \
    X(mul) \
    X(prelu) \
    X(average_pool2d) \
    X(max_pool2d) \
    X(mean) \
    X(arg_max) \
    X(softmax) \
    X(logistic) \
    X(tanh) \
    X(hard_swish) \
    X(relu) \
    X(relu6) \
    X(leaky_relu) \
    X(quantize) \
    X(dequantize)
// clang-format on

#define DECLARE_OP(name) extern const struct op op_##name;
OPERATORS(DECLARE_OP)

// NULL if there is none.
const struct op *op_find(const char *name);
