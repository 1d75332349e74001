#include "daemon/import/tflite/operators.h"

#include <string.h>

#include "daemon/import/tflite/translations.h"

#define REAL TYPES_REAL
#define NUMBERS (REAL | TYPE_BIT(INT32) | TYPE_BIT(INT64))
#define STORED_REALS (TYPE_BIT(FLOAT16) | TYPE_BIT(UINT8) | TYPE_BIT(INT8) | TYPE_BIT(INT16))
#define BOOL TYPE_BIT(BOOL)
#define ANY (~0U)

// clang-format off
static const struct translation builtins[] = {
    {"CONV_2D", &op_conv2d, translate_conv, OPTIONS_CONV, REAL, 2, 3, 1},
    {"DEPTHWISE_CONV_2D", &op_depthwise_conv2d, translate_depthwise, OPTIONS_DEPTHWISE,
     REAL, 2, 3, 1},
    {"FULLY_CONNECTED", &op_fully_connected, translate_fully_connected, OPTIONS_FULLY_CONNECTED,
     REAL, 2, 3, 1},
    {"TRANSPOSE_CONV", &op_transpose_conv2d, translate_transpose_conv, OPTIONS_TRANSPOSE_CONV,
     ANY, 3, 4, 1},
    {"BATCH_MATMUL", &op_batch_matmul, translate_batch_matmul, OPTIONS_BATCH_MATMUL, REAL, 2, 2, 1},

    {"ADD", &op_add, translate_arithmetic, OPTIONS_ADD, NUMBERS, 2, 2, 1},
    {"SUB", &op_sub, translate_arithmetic, OPTIONS_SUB, NUMBERS, 2, 2, 1},
    {"MUL", &op_mul, translate_arithmetic, OPTIONS_MUL, NUMBERS, 2, 2, 1},
    {"DIV", &op_div, translate_arithmetic, OPTIONS_DIV, NUMBERS, 2, 2, 1},
    {"ADD_N", &op_add, translate_add_n, OPTIONS_NONE, NUMBERS, 2, SIZE_MAX, 1},
    {"PRELU", &op_prelu, translate_plain, OPTIONS_NONE, REAL, 2, 2, 1},
    {"SQUARED_DIFFERENCE", &op_squared_difference, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"MINIMUM", &op_minimum, translate_stored, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"MAXIMUM", &op_maximum, translate_stored, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"FLOOR_DIV", &op_floor_div, translate_stored, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"FLOOR_MOD", &op_floor_mod, translate_stored, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"POW", &op_pow, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"EQUAL", &op_equal, translate_plain, OPTIONS_NONE, NUMBERS | BOOL, 2, 2, 1},
    {"NOT_EQUAL", &op_not_equal, translate_plain, OPTIONS_NONE, NUMBERS | BOOL, 2, 2, 1},
    {"LESS", &op_less, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"LESS_EQUAL", &op_less_equal, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"GREATER", &op_greater, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"GREATER_EQUAL", &op_greater_equal, translate_plain, OPTIONS_NONE, NUMBERS, 2, 2, 1},
    {"LOGICAL_AND", &op_logical_and, translate_plain, OPTIONS_NONE, BOOL, 2, 2, 1},
    {"LOGICAL_OR", &op_logical_or, translate_plain, OPTIONS_NONE, BOOL, 2, 2, 1},
    {"LOGICAL_NOT", &op_logical_not, translate_plain, OPTIONS_NONE, BOOL, 1, 1, 1},
    {"SELECT", &op_select, translate_select, OPTIONS_NONE, BOOL, 3, 3, 1},
    {"SELECT_V2", &op_select, translate_select_v2, OPTIONS_NONE, BOOL, 3, 3, 1},

    {"LOGISTIC", &op_logistic, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"TANH", &op_tanh, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"HARD_SWISH", &op_hard_swish, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"RELU", &op_relu, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"RELU6", &op_relu6, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"RELU_N1_TO_1", &op_clamp, translate_relu_n1_to_1, OPTIONS_NONE, REAL, 1, 1, 1},
    {"RELU_0_TO_1", &op_clamp, translate_relu_0_to_1, OPTIONS_NONE, REAL, 1, 1, 1},
    {"LEAKY_RELU", &op_leaky_relu, translate_leaky_relu, OPTIONS_LEAKY_RELU, REAL, 1, 1, 1},
    {"ELU", &op_elu, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"GELU", &op_gelu, translate_gelu, OPTIONS_GELU, REAL, 1, 1, 1},
    {"NEG", &op_neg, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, 1},
    {"ABS", &op_abs, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, 1},
    {"SIGN", &op_sign, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, 1},
    {"SQUARE", &op_square, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, 1},
    {"SQRT", &op_sqrt, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"RSQRT", &op_rsqrt, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"EXP", &op_exp, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"LOG", &op_log, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"SIN", &op_sin, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"COS", &op_cos, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"FLOOR", &op_floor, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"CEIL", &op_ceil, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"ROUND", &op_round, translate_plain, OPTIONS_NONE, REAL, 1, 1, 1},
    {"QUANTIZE", &op_quantize, translate_plain, OPTIONS_NONE, REAL | TYPE_BIT(INT16), 1, 1, 1},
    {"DEQUANTIZE", &op_dequantize, translate_plain, OPTIONS_NONE, STORED_REALS, 1, 1, 1},
    {"CAST", &op_cast, translate_plain, OPTIONS_NONE, ANY, 1, 1, 1},

    {"AVERAGE_POOL_2D", &op_average_pool2d, translate_pool, OPTIONS_POOL, REAL, 1, 1, 1},
    {"MAX_POOL_2D", &op_max_pool2d, translate_pool, OPTIONS_POOL, REAL, 1, 1, 1},
    {"MEAN", &op_mean, translate_reduction, OPTIONS_REDUCER, NUMBERS, 2, 2, 1},
    {"SUM", &op_sum, translate_reduction, OPTIONS_REDUCER, NUMBERS, 2, 2, 1},
    {"REDUCE_PROD", &op_reduce_prod, translate_reduction, OPTIONS_REDUCER, NUMBERS, 2, 2, 1},
    {"REDUCE_MAX", &op_reduce_max, translate_reduction, OPTIONS_REDUCER, NUMBERS | BOOL, 2, 2, 1},
    {"REDUCE_MIN", &op_reduce_min, translate_reduction, OPTIONS_REDUCER, NUMBERS | BOOL, 2, 2, 1},
    {"REDUCE_ANY", &op_reduce_max, translate_reduction, OPTIONS_REDUCER, BOOL, 2, 2, 1},
    {"REDUCE_ALL", &op_reduce_min, translate_reduction, OPTIONS_REDUCER, BOOL, 2, 2, 1},
    {"ARG_MAX", &op_arg_max, translate_arg_max, OPTIONS_NONE,
     REAL | TYPE_BIT(INT32) | BOOL, 2, 2, 1},
    {"ARG_MIN", &op_arg_min, translate_arg_max, OPTIONS_NONE,
     REAL | TYPE_BIT(INT32) | BOOL, 2, 2, 1},
    {"TOPK_V2", &op_top_k, translate_top_k, OPTIONS_NONE, NUMBERS, 2, 2, 2},
    {"SOFTMAX", &op_softmax, translate_softmax, OPTIONS_SOFTMAX, REAL, 1, 1, 1},
    {"LOG_SOFTMAX", &op_log_softmax, translate_row_function, OPTIONS_NONE, REAL, 1, 1, 1},
    {"L2_NORMALIZATION", &op_l2_normalization, translate_row_function, OPTIONS_L2_NORM,
     REAL, 1, 1, 1},
    {"RESIZE_BILINEAR", &op_resize_bilinear, translate_resize, OPTIONS_RESIZE_BILINEAR,
     REAL, 2, 2, 1},
    {"RESIZE_NEAREST_NEIGHBOR", &op_resize_nearest_neighbor, translate_resize,
     OPTIONS_RESIZE_NEAREST, ANY, 2, 2, 1},

    {"RESHAPE", &op_reshape, translate_reshape, OPTIONS_RESHAPE, ANY, 1, 2, 1},
    {"SQUEEZE", &op_squeeze, translate_squeeze, OPTIONS_SQUEEZE, ANY, 1, 1, 1},
    {"EXPAND_DIMS", NULL, translate_expand_dims, OPTIONS_NONE, ANY, 2, 2, 1},
    {"CONCATENATION", &op_concatenation, translate_concatenation, OPTIONS_CONCATENATION,
     ANY, 1, SIZE_MAX, 1},
    {"PACK", &op_concatenation, translate_pack, OPTIONS_PACK, ANY, 1, SIZE_MAX, 1},
    {"PAD", &op_pad, translate_pad, OPTIONS_NONE, ANY, 2, 2, 1},
    {"PADV2", &op_pad, translate_pad, OPTIONS_NONE, ANY, 2, 3, 1},
    {"MIRROR_PAD", &op_pad, translate_pad, OPTIONS_MIRROR_PAD, ANY, 2, 2, 1},
    {"TRANSPOSE", &op_transpose, translate_transpose, OPTIONS_NONE, ANY, 2, 2, 1},
    {"DEPTH_TO_SPACE", NULL, translate_depth_and_space, OPTIONS_DEPTH_TO_SPACE, ANY, 1, 1, 1},
    {"SPACE_TO_DEPTH", NULL, translate_depth_and_space, OPTIONS_SPACE_TO_DEPTH, ANY, 1, 1, 1},
    {"SPACE_TO_BATCH_ND", &op_space_to_batch, translate_blocks, OPTIONS_NONE, ANY, 3, 3, 1},
    {"BATCH_TO_SPACE_ND", &op_batch_to_space, translate_blocks, OPTIONS_NONE, ANY, 3, 3, 1},
    {"STRIDED_SLICE", NULL, translate_strided_slice, OPTIONS_STRIDED_SLICE, ANY, 4, 4, 1},
    {"SLICE", NULL, translate_slice, OPTIONS_NONE, ANY, 3, 3, 1},
    {"REVERSE_V2", NULL, translate_reverse, OPTIONS_NONE, ANY, 2, 2, 1},
    {"SPLIT", NULL, translate_split, OPTIONS_NONE, ANY, 2, 2, 0},
    {"SPLIT_V", NULL, translate_split_v, OPTIONS_NONE, ANY, 3, 3, 0},
    {"UNPACK", NULL, translate_unpack, OPTIONS_UNPACK, ANY, 1, 1, 0},
    {"GATHER", &op_gather, translate_gather, OPTIONS_GATHER, ANY, 2, 2, 1},
    {"EMBEDDING_LOOKUP", &op_gather, translate_embedding_lookup, OPTIONS_NONE, ANY, 2, 2, 1},
    {"GATHER_ND", &op_gather_nd, translate_gather_nd, OPTIONS_NONE, ANY, 2, 2, 1},
    {"SCATTER_ND", &op_scatter_nd, translate_scatter_nd, OPTIONS_NONE, ANY, 3, 3, 1},
    {"ONE_HOT", NULL, translate_one_hot, OPTIONS_ONE_HOT, ANY, 4, 4, 1},

    {"SHAPE", NULL, translate_shape, OPTIONS_NONE, ANY, 1, 1, 1},
    {"RANK", NULL, translate_rank, OPTIONS_NONE, ANY, 1, 1, 1},
    {"BROADCAST_ARGS", NULL, translate_broadcast_args, OPTIONS_NONE, ANY, 2, 2, 1},
    {"RANGE", NULL, translate_range, OPTIONS_NONE, ANY, 3, 3, 1},
    {"DENSIFY", NULL, translate_densify, OPTIONS_NONE, ANY, 1, 1, 1},
    {"TILE", &op_tile, translate_tile, OPTIONS_NONE, ANY, 2, 2, 1},
    {"BROADCAST_TO", &op_tile, translate_broadcast_to, OPTIONS_NONE, ANY, 2, 2, 1},
    {"FILL", &op_tile, translate_fill, OPTIONS_NONE, ANY, 2, 2, 1},
    {"ZEROS_LIKE", &op_tile, translate_zeros_like, OPTIONS_NONE, ANY, 1, 1, 1},

    {"NON_MAX_SUPPRESSION_V4", &op_non_max_suppression, translate_suppression, OPTIONS_NONE,
     ANY, 5, 5, 2},
    {"NON_MAX_SUPPRESSION_V5", &op_non_max_suppression, translate_suppression, OPTIONS_NONE,
     ANY, 6, 6, 3},
    {0},
};

static const struct translation customs[] = {
    {"TFLite_Detection_PostProcess", &op_detection_postprocess, translate_detection, OPTIONS_NONE,
     REAL, 3, 3, 4},
    {"Convolution2DTransposeBias", &op_transpose_conv2d, translate_transpose_bias, OPTIONS_NONE,
     REAL, 3, 3, 1},
    {0},
};
// clang-format on

const struct translation *find_translation(const char *name, bool is_custom)
{
    for (const struct translation *entry = is_custom ? customs : builtins; entry->name; entry++)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}
