// The functions that the table of operators names, and what they share.
#pragma once

#include "daemon/import/tflite/parameters.h"

typedef void translator(struct operation *operation);

// layers.c
translator translate_conv, translate_depthwise, translate_fully_connected, translate_transpose_conv,
    translate_transpose_bias, translate_batch_matmul;

// elementwise.c
translator translate_plain, translate_stored, translate_arithmetic, translate_leaky_relu,
    translate_gelu, translate_relu_n1_to_1, translate_relu_0_to_1, translate_add_n,
    translate_select_v2, translate_select;

// reductions.c
translator translate_pool, translate_reduction, translate_arg_max, translate_resize,
    translate_softmax, translate_row_function, translate_top_k;

// arrange.c
translator translate_reshape, translate_squeeze, translate_concatenation, translate_expand_dims,
    translate_pack, translate_pad, translate_transpose, translate_depth_and_space, translate_blocks;

// slice.c
translator translate_strided_slice, translate_slice, translate_reverse, translate_split,
    translate_split_v, translate_unpack;

// indexing.c
translator translate_gather, translate_embedding_lookup, translate_gather_nd, translate_scatter_nd,
    translate_one_hot;

// shapes.c
translator translate_shape, translate_rank, translate_broadcast_args, translate_range,
    translate_densify, translate_tile, translate_broadcast_to, translate_fill, translate_zeros_like;

// detection.c
translator translate_detection, translate_suppression;

// Quantized weights, as floats. The device works them out once, at load.
struct model_tensor *dequantized(struct operation *operation, struct model_tensor *weights);

// With another batch size, makes each sample of an operand meet the same sample of the others, or
// refuses the operator.
void align_batch_axes(struct operation *operation);

// The first dimension grows with the batch, unless it is the one that is left open.
void scale_by_batch(struct operation *operation, int64_t *dims, size_t rank);

// The shape must have room for one more axis.
struct shape with_axis(struct shape shape, int axis, int64_t size);

void make_range(struct operation *operation, struct model_tensor *tensor, double start,
                double limit, double step);
