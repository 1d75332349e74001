// The translations that operators.c names, by the file that has them.
#pragma once

#include "daemon/import/onnx/entry.h"
#include "daemon/import/onnx/steps.h"

// arithmetic.c
onnx_translation onnx_pair, onnx_comparison, onnx_chain, onnx_mean, onnx_mod, onnx_pow,
    onnx_function, onnx_float_function, onnx_reciprocal, onnx_not, onnx_where, onnx_cast,
    onnx_cast_like, onnx_identity, onnx_is_nan;
// activations.c
onnx_translation onnx_relu, onnx_clip, onnx_leaky_relu, onnx_prelu, onnx_elu, onnx_selu, onnx_celu,
    onnx_hard_sigmoid, onnx_thresholded_relu, onnx_softplus, onnx_softsign, onnx_mish, onnx_gelu,
    onnx_quick_gelu, onnx_softmax;
// shapes.c
onnx_translation onnx_constant_node, onnx_shape, onnx_size, onnx_constant_of_shape, onnx_expand,
    onnx_range, onnx_reshape, onnx_flatten, onnx_squeeze, onnx_unsqueeze;
// arrange.c
onnx_translation onnx_transpose, onnx_concat, onnx_split, onnx_slice, onnx_pad, onnx_tile,
    onnx_depth_to_space, onnx_space_to_depth;
// indexing.c
onnx_translation onnx_gather, onnx_gather_elements, onnx_gather_nd, onnx_scatter_elements,
    onnx_scatter_nd, onnx_one_hot;
// layers.c
onnx_translation onnx_conv, onnx_fused_conv, onnx_conv_transpose, onnx_gemm, onnx_matmul;
// pooling.c
onnx_translation onnx_max_pool, onnx_average_pool, onnx_global_pool;
// normalization.c
onnx_translation onnx_batch_normalization, onnx_instance_normalization, onnx_layer_normalization,
    onnx_group_normalization, onnx_lp_normalization, onnx_lrn;
// reductions.c
onnx_translation onnx_reduce, onnx_reduce_l1, onnx_reduce_l2, onnx_reduce_sum_square,
    onnx_reduce_log_sum, onnx_reduce_log_sum_exp, onnx_arg_extreme, onnx_top_k;
// resize.c
onnx_translation onnx_resize;
// quantized.c
onnx_translation onnx_quantize_linear, onnx_dequantize_linear, onnx_qlinear_conv,
    onnx_qlinear_matmul, onnx_qgemm, onnx_qlinear_pair, onnx_qlinear_sigmoid,
    onnx_qlinear_leaky_relu, onnx_qlinear_softmax, onnx_qlinear_concat, onnx_qlinear_average_pool,
    onnx_qlinear_global_average_pool;
// detection.c
onnx_translation onnx_nonzero, onnx_compress, onnx_non_max_suppression, onnx_roi_align;
// branches.c
onnx_translation onnx_if;

// What quantized.c computes between dequantizing and quantizing, by the node's attributes. A bias
// may be left out.
struct value onnx_convolve(struct onnx_node *node, struct value x, struct value weights,
                           struct value bias);
struct value onnx_general_product(struct onnx_node *node, struct value a, struct value b,
                                  struct value bias);
struct value onnx_matrix_product(struct onnx_node *node, struct value a, struct value b);
struct value onnx_average(struct onnx_node *node, struct value x);
struct value onnx_leak(struct onnx_node *node, struct value x, float alpha);
struct value onnx_normalize_exponentials(struct onnx_node *node, const struct op *op,
                                         struct value x, int64_t opset);
