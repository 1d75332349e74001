#include "daemon/import/onnx/operators.h"

#include "daemon/import/onnx/translations.h"

#define WINDOW "auto_pad dilations kernel_shape pads strides"
#define REDUCTION "axes keepdims noop_with_empty_axes"

static const struct onnx_operator standard[] = {
    {"Abs", onnx_function, "", &op_abs},
    {"Add", onnx_pair, "", &op_add},
    {"And", onnx_comparison, "", &op_logical_and},
    {"ArgMax", onnx_arg_extreme, "axis keepdims select_last_index", &op_arg_max},
    {"ArgMin", onnx_arg_extreme, "axis keepdims select_last_index", &op_arg_min},
    {"AveragePool", onnx_average_pool, WINDOW " ceil_mode count_include_pad", NULL},
    {"BatchNormalization", onnx_batch_normalization,
     "epsilon momentum spatial is_test training_mode", NULL},
    {"Cast", onnx_cast, "to saturate", NULL},
    {"CastLike", onnx_cast_like, "saturate", NULL},
    {"Ceil", onnx_float_function, "", &op_ceil},
    {"Celu", onnx_celu, "alpha", NULL},
    {"Clip", onnx_clip, "min max", NULL},
    {"Compress", onnx_compress, "axis", NULL},
    {"Concat", onnx_concat, "axis", NULL},
    {"Constant", onnx_constant_node, "value value_float value_floats value_int value_ints", NULL},
    {"ConstantOfShape", onnx_constant_of_shape, "value", NULL},
    {"Conv", onnx_conv, WINDOW " group", NULL},
    {"ConvTranspose", onnx_conv_transpose, WINDOW " group output_padding output_shape", NULL},
    {"Cos", onnx_float_function, "", &op_cos},
    {"DepthToSpace", onnx_depth_to_space, "blocksize mode", NULL},
    {"DequantizeLinear", onnx_dequantize_linear, "axis block_size", NULL},
    {"Div", onnx_pair, "", &op_div},
    {"Dropout", onnx_identity, "ratio seed is_test", NULL},
    {"Elu", onnx_elu, "alpha", NULL},
    {"Equal", onnx_comparison, "", &op_equal},
    {"Erf", onnx_float_function, "", &op_erf},
    {"Exp", onnx_float_function, "", &op_exp},
    {"Expand", onnx_expand, "", NULL},
    {"Flatten", onnx_flatten, "axis", NULL},
    {"Floor", onnx_float_function, "", &op_floor},
    {"Gather", onnx_gather, "axis", NULL},
    {"GatherElements", onnx_gather_elements, "axis", NULL},
    {"GatherND", onnx_gather_nd, "batch_dims", NULL},
    {"Gelu", onnx_gelu, "approximate", NULL},
    {"Gemm", onnx_gemm, "alpha beta transA transB broadcast", NULL},
    {"GlobalAveragePool", onnx_global_pool, "", &op_mean},
    {"GlobalMaxPool", onnx_global_pool, "", &op_reduce_max},
    {"Greater", onnx_comparison, "", &op_greater},
    {"GreaterOrEqual", onnx_comparison, "", &op_greater_equal},
    {"GroupNormalization", onnx_group_normalization, "epsilon num_groups stash_type", NULL},
    {"HardSigmoid", onnx_hard_sigmoid, "alpha beta", NULL},
    {"HardSwish", onnx_float_function, "", &op_hard_swish},
    {"Identity", onnx_identity, "", NULL},
    {"If", onnx_if, "then_branch else_branch", NULL},
    {"InstanceNormalization", onnx_instance_normalization, "epsilon", NULL},
    {"IsNaN", onnx_is_nan, "", NULL},
    {"LRN", onnx_lrn, "alpha beta bias size", NULL},
    {"LayerNormalization", onnx_layer_normalization, "axis epsilon stash_type", NULL},
    {"LeakyRelu", onnx_leaky_relu, "alpha", NULL},
    {"Less", onnx_comparison, "", &op_less},
    {"LessOrEqual", onnx_comparison, "", &op_less_equal},
    {"Log", onnx_float_function, "", &op_log},
    {"LogSoftmax", onnx_softmax, "axis", &op_log_softmax},
    {"LpNormalization", onnx_lp_normalization, "axis p", NULL},
    {"MatMul", onnx_matmul, "", NULL},
    {"Max", onnx_chain, "", &op_maximum},
    {"MaxPool", onnx_max_pool, WINDOW " ceil_mode storage_order", NULL},
    {"Mean", onnx_mean, "", &op_add},
    {"Min", onnx_chain, "", &op_minimum},
    {"Mish", onnx_mish, "", NULL},
    {"Mod", onnx_mod, "fmod", NULL},
    {"Mul", onnx_pair, "", &op_mul},
    {"Neg", onnx_function, "", &op_neg},
    {"NonMaxSuppression", onnx_non_max_suppression, "center_point_box", NULL},
    {"NonZero", onnx_nonzero, "", NULL},
    {"Not", onnx_not, "", NULL},
    {"OneHot", onnx_one_hot, "axis", NULL},
    {"Or", onnx_comparison, "", &op_logical_or},
    {"PRelu", onnx_prelu, "", NULL},
    {"Pad", onnx_pad, "mode pads value", NULL},
    {"Pow", onnx_pow, "", NULL},
    {"QLinearConv", onnx_qlinear_conv, WINDOW " group", NULL},
    {"QLinearMatMul", onnx_qlinear_matmul, "", NULL},
    {"QuantizeLinear", onnx_quantize_linear, "axis block_size output_dtype saturate", NULL},
    {"Range", onnx_range, "", NULL},
    {"Reciprocal", onnx_reciprocal, "", NULL},
    {"ReduceL1", onnx_reduce_l1, REDUCTION, NULL},
    {"ReduceL2", onnx_reduce_l2, REDUCTION, NULL},
    {"ReduceLogSum", onnx_reduce_log_sum, REDUCTION, NULL},
    {"ReduceLogSumExp", onnx_reduce_log_sum_exp, REDUCTION, NULL},
    {"ReduceMax", onnx_reduce, REDUCTION, &op_reduce_max},
    {"ReduceMean", onnx_reduce, REDUCTION, &op_mean},
    {"ReduceMin", onnx_reduce, REDUCTION, &op_reduce_min},
    {"ReduceProd", onnx_reduce, REDUCTION, &op_reduce_prod},
    {"ReduceSum", onnx_reduce, REDUCTION, &op_sum},
    {"ReduceSumSquare", onnx_reduce_sum_square, REDUCTION, NULL},
    {"Relu", onnx_relu, "", NULL},
    {"Reshape", onnx_reshape, "allowzero", NULL},
    {"Resize", onnx_resize,
     "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
     "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
     NULL},
    {"RoiAlign", onnx_roi_align,
     "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     NULL},
    {"Round", onnx_float_function, "", &op_round},
    {"Scatter", onnx_scatter_elements, "axis", NULL},
    {"ScatterElements", onnx_scatter_elements, "axis reduction", NULL},
    {"ScatterND", onnx_scatter_nd, "reduction", NULL},
    {"Selu", onnx_selu, "alpha gamma", NULL},
    {"Shape", onnx_shape, "start end", NULL},
    {"Sigmoid", onnx_float_function, "", &op_logistic},
    {"Sign", onnx_function, "", &op_sign},
    {"Sin", onnx_float_function, "", &op_sin},
    {"Size", onnx_size, "", NULL},
    {"Slice", onnx_slice, "starts ends axes", NULL},
    {"Softmax", onnx_softmax, "axis", &op_softmax},
    {"Softplus", onnx_softplus, "", NULL},
    {"Softsign", onnx_softsign, "", NULL},
    {"SpaceToDepth", onnx_space_to_depth, "blocksize", NULL},
    {"Split", onnx_split, "axis split num_outputs", NULL},
    {"Sqrt", onnx_float_function, "", &op_sqrt},
    {"Squeeze", onnx_squeeze, "axes", NULL},
    {"Sub", onnx_pair, "", &op_sub},
    {"Sum", onnx_chain, "", &op_add},
    {"Tanh", onnx_float_function, "", &op_tanh},
    {"ThresholdedRelu", onnx_thresholded_relu, "alpha", NULL},
    {"Tile", onnx_tile, "", NULL},
    {"TopK", onnx_top_k, "axis k largest sorted", NULL},
    {"Transpose", onnx_transpose, "perm", NULL},
    {"Unsqueeze", onnx_unsqueeze, "axes", NULL},
    {"Upsample", onnx_resize, "mode scales", NULL},
    {"Where", onnx_where, "", NULL},
    {"Xor", onnx_comparison, "", &op_not_equal},
    {0},
};

// ONNX Runtime's own, in the domain com.microsoft.
static const struct onnx_operator contributed[] = {
    {"DequantizeLinear", onnx_dequantize_linear, "axis", NULL},
    {"FusedConv", onnx_fused_conv, WINDOW " group activation activation_params", NULL},
    {"Gelu", onnx_gelu, "", NULL},
    {"QGemm", onnx_qgemm, "alpha transA transB", NULL},
    {"QLinearAdd", onnx_qlinear_pair, "", &op_add},
    {"QLinearAveragePool", onnx_qlinear_average_pool,
     WINDOW " ceil_mode count_include_pad channels_last", NULL},
    {"QLinearConcat", onnx_qlinear_concat, "axis", NULL},
    {"QLinearGlobalAveragePool", onnx_qlinear_global_average_pool, "channels_last", NULL},
    {"QLinearLeakyRelu", onnx_qlinear_leaky_relu, "alpha", NULL},
    {"QLinearMul", onnx_qlinear_pair, "", &op_mul},
    {"QLinearSigmoid", onnx_qlinear_sigmoid, "", NULL},
    {"QLinearSoftmax", onnx_qlinear_softmax, "axis opset", NULL},
    {"QuantizeLinear", onnx_quantize_linear, "axis", NULL},
    {"QuickGelu", onnx_quick_gelu, "alpha", NULL},
    {0},
};

static bool is_listed(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

const struct onnx_operator *onnx_find_operator(struct onnx_node *node)
{
    const Onnx__NodeProto *proto = node->proto;
    const char *type = proto->op_type ?: "";
    const bool is_standard = is_standard_domain(proto->domain);
    const struct onnx_operator *entry = is_standard                               ? standard
                                        : !strcmp(proto->domain, "com.microsoft") ? contributed
                                                                                  : NULL;
    while (entry && entry->name && strcmp(entry->name, type) != 0)
        entry++;
    if (!entry || !entry->name) {
        onnx_note_obstacle(node, "%.64s%s%.64s", type, is_standard ? "" : " of the domain ",
                           is_standard ? "" : proto->domain);
        return NULL;
    }
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const char *name = proto->attribute[i]->name ?: "";
        if (!is_listed(entry->attributes, name)) {
            onnx_note_obstacle(node, "%s with the attribute '%.64s'", type, name);
            return NULL;
        }
    }
    return entry;
}
