// The one table of all variants, portable or not. Their order here is only that of the status.
#pragma once

#include "daemon/plan/variant.h"

// clang-format off
#define VARIANTS(X) \
    X(depthwise_x86_bytes) \
    X(depthwise_x86_floats) \
    X(depthwise_x86_avx2) \
    X(depthwise_neon_dot) \
    X(depthwise_neon) \
    X(depthwise_planar_staged) \
    X(depthwise_planar) \
    X(depthwise_columns) \
    X(depthwise_rows) \
    X(depthwise_tiled_dot) \
    X(depthwise_tiled) \
    X(depthwise_general) \
    X(separable_tensor_core) \
    X(separable_tensor_core_halves) \
    X(gemm_tensor_core_staged) \
    X(gemm_tensor_core_rows) \
    X(gemm_tensor_core_shallow) \
    X(gemm_tensor_core) \
    X(gemm_x86_bytes) \
    X(gemm_x86_vnni) \
    X(gemm_x86_avx512) \
    X(gemm_x86_avx2) \
    X(gemm_neon_dot) \
    X(gemm_neon) \
    X(gemm_vector) \
    X(gemm_dot_dp4a) \
    X(gemm_patches) \
    X(gemm_dot_qcom) \
    X(gemm_dot_arm_accumulate) \
    X(gemm_dot_khr_mixed) \
    X(gemm_dot_khr) \
    X(gemm_dot_arm) \
    X(gemm_dot_plain) \
    X(gemm_tile_2x4) \
    X(gemm_tile_4x8) \
    X(gemm_x86_floats) \
    X(gemm_tensor_core_halves_staged) \
    X(gemm_tensor_core_halves) \
    X(gemm_halves) \
    X(gemm_floats) \
    X(nms_serial) \
    X(nms_narrow) \
    X(nms_wide) \
    X(nms_matrix) \
    X(layout_x86_avx2) \
    X(layout_tiles) \
    X(layout_blocks) \
    X(quantize_down_portable) \
    X(compute_all_anchors_portable) \
    X(bbox_transform_portable) \
    X(roi_align_portable) \
    X(convert_frame_portable) \
    X(decode_yolo_portable) \
    X(select_objects_portable) \
    X(gather_portable) \
    X(concatenation_portable) \
    X(resize_bilinear_x86_avx2) \
    X(resize_bilinear_unsigned) \
    X(resize_bilinear_signed) \
    X(resize_bilinear_floats) \
    X(resize_nearest_portable) \
    X(binary_bytes) \
    X(binary_floats) \
    X(binary_even) \
    X(pool_x86_avx2) \
    X(pool_bytes) \
    X(pool_floats) \
    X(arg_max_x86_avx2) \
    X(arg_max_portable) \
    X(softmax_x86_avx512) \
    X(softmax_short_rows) \
    X(softmax_bytes) \
    X(softmax_floats) \
    X(unary_x86_avx512) \
    X(unary_table) \
    X(unary_floats) \
    X(convert_portable) \
    X(convert_even) \
    X(scalar_integers) \
    X(scalar_floats) \
    X(index_portable) \
    X(scatter_portable) \
    X(scatter_update_portable) \
    X(nonzero_portable) \
    X(reduce_integers) \
    X(reduce_floats) \
    X(top_k_portable) \
    X(l2_normalization_bytes) \
    X(l2_normalization_floats) \
    X(formula_portable) \
    X(moments_floats) \
    X(pooled_portable) \
    X(pooled_floats) \
    X(filtered_x86)
// clang-format on

#define NUMBER_VARIANT(name) VARIANT_##name,
// An array with a place for each variant_id has VARIANT_END of them.
enum { NO_VARIANT, VARIANTS(NUMBER_VARIANT) VARIANT_END };

extern const struct variant *const variants[VARIANT_END];

// NO_VARIANT if there is none.
variant_id variant_find(const char *name);
