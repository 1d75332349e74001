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
    X(quantize_to_even) \
    X(dequantize) \
    X(cast) \
    X(transpose_conv2d) \
    X(batch_matmul) \
    X(non_max_suppression) \
    X(class_nms) \
    X(convert_frame) \
    X(decode_yolo) \
    X(select_objects) \
    X(tile) \
    X(gather) \
    X(gather_nd) \
    X(scatter_nd) \
    X(space_to_batch) \
    X(batch_to_space) \
    X(scatter_update) \
    X(nonzero) \
    X(first_rows) \
    X(all_rows) \
    X(sum) \
    X(reduce_max) \
    X(reduce_min) \
    X(reduce_prod) \
    X(arg_min) \
    X(top_k) \
    X(log_softmax) \
    X(l2_normalization) \
    X(div) \
    X(minimum) \
    X(maximum) \
    X(squared_difference) \
    X(floor_div) \
    X(floor_mod) \
    X(pow) \
    X(equal) \
    X(not_equal) \
    X(less) \
    X(less_equal) \
    X(greater) \
    X(greater_equal) \
    X(logical_and) \
    X(logical_or) \
    X(logical_not) \
    X(select) \
    X(clamp) \
    X(elu) \
    X(gelu) \
    X(neg) \
    X(abs) \
    X(sign) \
    X(square) \
    X(sqrt) \
    X(rsqrt) \
    X(exp) \
    X(log) \
    X(sin) \
    X(cos) \
    X(floor) \
    X(ceil) \
    X(round) \
    X(erf) \
    X(look_up)
// clang-format on

#define DECLARE_OP(name) extern const struct op op_##name;
OPERATORS(DECLARE_OP)

// NULL if there is none.
const struct op *op_find(const char *name);
// The message that holds its parameters.
const ProtobufCMessageDescriptor *op_params_type(const struct op *op);
