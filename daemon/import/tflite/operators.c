// The numbers given to table_int and its kin are the positions of fields in each operator's
// options.
#include "daemon/import/tflite/operators.h"

#include <math.h>
#include <string.h>

#include "daemon/import/tflite/arrange.h"
#include "daemon/import/tflite/broadcast.h"
#include "daemon/import/tflite/flexbuffer.h"
#include "daemon/import/tflite/slice.h"

// The first four have the same numbers in a graph.
static Armcld__V1__Activation read_activation(struct operation *operation, unsigned field)
{
    int activation = table_byte(operation->options, field);
    if (activation >= 0 && activation <= ARMCLD__V1__ACTIVATION__ACTIVATION_RELU6)
        return activation;
    import_unsupported(operation->importer, "%s with %s fused activation",
                       operation->translation->name,
                       activation == 4   ? "TANH as"
                       : activation == 5 ? "SIGN_BIT as"
                                         : "an unknown");
    return ARMCLD__V1__ACTIVATION__ACTIVATION_NONE;
}

static Armcld__V1__PaddingMode read_padding(struct operation *operation)
{
    int padding = table_byte(operation->options, 0);
    if (padding != 0 && padding != 1)
        reader_damaged(&operation->importer->reader, operation->options.position,
                       "padding %d is neither SAME nor VALID", padding);
    return padding ? ARMCLD__V1__PADDING_MODE__PADDING_MODE_VALID
                   : ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME;
}

// The file puts the width first.
static int32_t *read_pair(struct operation *operation, unsigned width_field, int fallback)
{
    int64_t pair[] = {table_integer(operation->options, width_field + 1, 4, fallback),
                      table_integer(operation->options, width_field, 4, fallback)};
    return copy_int32(operation->importer, pair, 2);
}

static void require_output_type(struct operation *operation, unsigned types)
{
    int type = operation->outputs[0]->type;
    if (!(types >> type & 1))
        import_unsupported(operation->importer, "%s from %s to %s", operation->translation->name,
                           element_type_name(operation->inputs[0]->type), element_type_name(type));
}

// The interpreter goes by a bias's size alone, and converters write such shapes as [1, N].
static void flatten_bias(struct operation *operation)
{
    struct model_tensor *bias = operation->input_count > 2 ? operation->inputs[2] : NULL;
    if (!bias || shape_of(bias)->rank == 1)
        return;
    const struct shape flat = SHAPE(shape_elements(shape_of(bias)));
    struct vector data;
    if (constant_data(operation->importer, bias, &data)) {
        // A copy, since others may read it as it is. The quickest kernels need a plain constant.
        struct model_tensor *copy = import_alloc(operation->importer, 1, sizeof(*copy));
        *copy = *bias;
        copy->built = NULL;
        copy->description.shape = flat;
        operation->inputs[2] = copy;
    } else {
        operation->inputs[2] = intermediate_tensor(operation->importer, bias, bias);
        add_reshape(operation, bias, operation->inputs[2], flat);
    }
}

static void check_weights(struct operation *operation)
{
    const struct model_tensor *weights = operation->inputs[1];
    const char *name = operation->translation->name;
    if (operation->inputs[0]->type == TYPE_FLOAT32 && weights->type != TYPE_FLOAT32)
        import_unsupported(operation->importer,
                           "%s with float input and %s weights (hybrid or dynamic-range "
                           "quantization)",
                           name, element_type_name(weights->type));
    if (weights->is_batched)
        require_batch_untouched(operation, 0);
}

static void add_convolution(struct operation *operation, unsigned activation_field)
{
    check_weights(operation);
    flatten_bias(operation);
    Armcld__V1__ConvolutionParams *params = new_params(operation);
    SET(*params, padding_mode, read_padding(operation));
    SET(*params, activation, read_activation(operation, activation_field));
    if (operation->inputs[0]->type != TYPE_FLOAT32)
        SET(*params, multiplier_precision,
            ARMCLD__V1__MULTIPLIER_PRECISION__MULTIPLIER_PRECISION_TFLITE);
    params->n_stride = params->n_dilation = 2;
    params->stride = read_pair(operation, 1, 0);
    params->dilation = read_pair(operation, activation_field + 1, 1);
    add_node(operation, params);
}

static void translate_conv(struct operation *operation)
{
    add_convolution(operation, 3);
}

// Field 3 is the depth multiplier, which files get wrong. It follows from the weights.
static void translate_depthwise(struct operation *operation)
{
    add_convolution(operation, 4);
}

static void translate_fully_connected(struct operation *operation)
{
    check_weights(operation);
    flatten_bias(operation);
    if (table_byte(operation->options, 1))
        import_unsupported(operation->importer, "FULLY_CONNECTED with shuffled weights");
    const struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    struct shape kept = *shape_of(input);
    bool keeps_dims = table_byte(operation->options, 2) && kept.rank != 2 && kept.rank > 0;
    if (keeps_dims) {
        kept.dims[kept.rank - 1] = shape_of(operation->inputs[1])->dims[0];
        operation->outputs[0] = intermediate_tensor(operation->importer, output, output);
    }
    Armcld__V1__MatrixParams *params = new_params(operation);
    SET(*params, activation, read_activation(operation, 0));
    if (input->type != TYPE_FLOAT32)
        SET(*params, multiplier_precision,
            ARMCLD__V1__MULTIPLIER_PRECISION__MULTIPLIER_PRECISION_TFLITE);
    add_node(operation, params);
    if (keeps_dims)
        add_reshape(operation, operation->outputs[0], output, kept);
}

static void translate_arithmetic(struct operation *operation)
{
    align_batch_axes(operation);
    Armcld__V1__ArithmeticParams *params = new_params(operation);
    SET(*params, activation, read_activation(operation, 0));
    add_node(operation, params);
}

static void translate_pool(struct operation *operation)
{
    adopt_output_encoding(operation);
    Armcld__V1__PoolParams *params = new_params(operation);
    SET(*params, padding_mode, read_padding(operation));
    SET(*params, activation, read_activation(operation, 5));
    params->n_stride = params->n_size = 2;
    params->stride = read_pair(operation, 1, 0);
    params->size = read_pair(operation, 3, 0);
    add_node(operation, params);
}

static void translate_mean(struct operation *operation)
{
    int64_t axes[4 * MAX_RANK]; // they may repeat
    size_t count;
    if (!read_parameter(operation, 1, COUNT_OF(axes), axes, &count))
        return;
    for (size_t i = 0; i < count; i++)
        require_batch_untouched(operation, axes[i]);
    Armcld__V1__MeanParams *params = new_params(operation);
    params->n_axes = count;
    params->axes = copy_int32(operation->importer, axes, count);
    SET(*params, keep_dims, table_byte(operation->options, 0) != 0);
    add_node(operation, params);
}

// The second input must hold exactly `count` integers.
static bool read_exactly(struct operation *operation, size_t count, int64_t *values)
{
    size_t given;
    if (!read_parameter(operation, 1, MAX_RANK, values, &given))
        return false;
    if (given != count)
        reader_damaged(&operation->importer->reader, operation->inputs[1]->table.position,
                       "its input 1 holds %zu values, but needs %zu", given, count);
    return true;
}

static void translate_arg_max(struct operation *operation)
{
    int64_t axis[MAX_RANK];
    if (!read_exactly(operation, 1, axis))
        return;
    require_batch_untouched(operation, axis[0]);
    Armcld__V1__ArgMaxParams *params = new_params(operation);
    SET(*params, axis, *copy_int32(operation->importer, axis, 1));
    add_node(operation, params);
}

static void translate_resize(struct operation *operation)
{
    int64_t size[MAX_RANK];
    if (!read_exactly(operation, 2, size))
        return;
    adopt_output_encoding(operation);
    Armcld__V1__ResizeParams *params = new_params(operation);
    params->n_output_size = 2;
    params->output_size = copy_int32(operation->importer, size, 2);
    unsigned field = operation->translation->options == OPTIONS_RESIZE_BILINEAR ? 2 : 0;
    SET(*params, align_corners, table_byte(operation->options, field) != 0);
    SET(*params, half_pixel_centers, table_byte(operation->options, field + 1) != 0);
    add_node(operation, params);
}

static void translate_softmax(struct operation *operation)
{
    const struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    require_output_type(operation, 1U << input->type);
    require_batch_untouched(operation, -1);

    // The interpreter writes 256ths, whatever the output's quantization says.
    static const float scale = 0x1p-8F;
    const struct tensor *stated = &output->description;
    int32_t zero_point = output->type == TYPE_INT8 ? INT8_MIN : 0;
    if (stated->scale_count == 1 &&
        (stated->scales[0] != scale || stated->zero_point != zero_point)) {
        struct model_tensor *exact = intermediate_tensor(operation->importer, output, output);
        exact->description.scales = &scale;
        exact->description.zero_point = zero_point;
        operation->outputs[0] = exact;
    }
    Armcld__V1__SoftmaxParams *params = new_params(operation);
    SET(*params, beta, table_float(operation->options, 0));
    add_node(operation, params);
    if (operation->outputs[0] != output)
        add_reshape(operation, operation->outputs[0], output, *shape_of(input));
}

static void translate_leaky_relu(struct operation *operation)
{
    Armcld__V1__LeakyReluParams *params = new_params(operation);
    SET(*params, alpha, table_float(operation->options, 0));
    add_node(operation, params);
}

static void translate_plain(struct operation *operation)
{
    add_node(operation, new_params(operation));
}

static void translate_prelu(struct operation *operation)
{
    align_batch_axes(operation);
    translate_plain(operation);
}

static int32_t count_option(struct vector options, const char *key, double fallback)
{
    return (int32_t)fmin(fmax(flexbuffer_number(options, key, fallback), INT32_MIN), INT32_MAX);
}

static void translate_detection(struct operation *operation)
{
    static const char *const scales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    struct table table = operation->table;
    uint64_t offset = (uint64_t)table_integer(table, OPERATOR_LARGE_OPTIONS_OFFSET, 8, 0);
    struct vector options =
        offset > 1 ? reader_range(table.reader, table.position, offset,
                                  (uint64_t)table_integer(table, OPERATOR_LARGE_OPTIONS_SIZE, 8, 0))
                   : table_vector(table, OPERATOR_CUSTOM_OPTIONS, 1);

    // The outputs are floats even where a quantizing converter has labelled them otherwise.
    for (size_t i = 0; i < operation->output_count; i++) {
        struct model_tensor *output = operation->outputs[i];
        output->type = TYPE_FLOAT32;
        output->description =
            (struct tensor){.name = output->description.name, .dtype = DTYPE_F32, .axis = -1};
    }
    Armcld__V1__DetectionParams *params = new_params(operation);
    SET(*params, max_detections, count_option(options, "max_detections", NAN));
    SET(*params, max_classes_per_detection, count_option(options, "max_classes_per_detection", 1));
    SET(*params, detections_per_class, count_option(options, "detections_per_class", 100));
    SET(*params, num_classes, count_option(options, "num_classes", NAN));
    SET(*params, use_regular_nms, flexbuffer_number(options, "use_regular_nms", 0) != 0);
    SET(*params, score_threshold, (float)flexbuffer_number(options, "nms_score_threshold", 0));
    SET(*params, iou_threshold, (float)flexbuffer_number(options, "nms_iou_threshold", NAN));
    params->n_box_scale = COUNT_OF(scales);
    params->box_scale = import_alloc(operation->importer, COUNT_OF(scales), sizeof(float));
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        params->box_scale[i] = (float)flexbuffer_number(options, scales[i], NAN);
    add_node(operation, params);
}

#define NUMBERS (TYPE_BIT(FLOAT32) | TYPE_BIT(UINT8) | TYPE_BIT(INT8))
#define ANY (~0U)

// clang-format off
static const struct translation translations[] = {
    {"CONV_2D", &op_conv2d, translate_conv, OPTIONS_CONV, NUMBERS, 2, 3, false},
    {"DEPTHWISE_CONV_2D", &op_depthwise_conv2d, translate_depthwise, OPTIONS_DEPTHWISE, NUMBERS,
     2, 3, false},
    {"FULLY_CONNECTED", &op_fully_connected, translate_fully_connected, OPTIONS_FULLY_CONNECTED,
     NUMBERS, 2, 3, false},
    {"ADD", &op_add, translate_arithmetic, OPTIONS_ADD, NUMBERS, 2, 2, false},
    {"SUB", &op_sub, translate_arithmetic, OPTIONS_SUB, NUMBERS, 2, 2, false},
    {"MUL", &op_mul, translate_arithmetic, OPTIONS_MUL, NUMBERS, 2, 2, false},
    {"PRELU", &op_prelu, translate_prelu, OPTIONS_NONE, NUMBERS, 2, 2, false},
    {"AVERAGE_POOL_2D", &op_average_pool2d, translate_pool, OPTIONS_POOL, NUMBERS, 1, 1, false},
    {"MAX_POOL_2D", &op_max_pool2d, translate_pool, OPTIONS_POOL, NUMBERS, 1, 1, false},
    {"MEAN", &op_mean, translate_mean, OPTIONS_REDUCER, NUMBERS, 2, 2, false},
    {"ARG_MAX", &op_arg_max, translate_arg_max, OPTIONS_NONE, NUMBERS, 2, 2, false},
    {"SOFTMAX", &op_softmax, translate_softmax, OPTIONS_SOFTMAX, NUMBERS, 1, 1, false},
    {"LOGISTIC", &op_logistic, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, false},
    {"TANH", &op_tanh, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, false},
    {"HARD_SWISH", &op_hard_swish, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, false},
    {"RELU", &op_relu, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, false},
    {"RELU6", &op_relu6, translate_plain, OPTIONS_NONE, NUMBERS, 1, 1, false},
    {"LEAKY_RELU", &op_leaky_relu, translate_leaky_relu, OPTIONS_LEAKY_RELU, NUMBERS, 1, 1, false},
    {"QUANTIZE", &op_quantize, translate_plain, OPTIONS_NONE, NUMBERS | TYPE_BIT(INT16), 1, 1, false},
    {"DEQUANTIZE", &op_dequantize, translate_plain, OPTIONS_NONE,
     TYPE_BIT(FLOAT16) | TYPE_BIT(UINT8) | TYPE_BIT(INT8) | TYPE_BIT(INT16), 1, 1, false},
    {"RESIZE_BILINEAR", &op_resize_bilinear, translate_resize, OPTIONS_RESIZE_BILINEAR, NUMBERS,
     2, 2, false},
    {"RESIZE_NEAREST_NEIGHBOR", &op_resize_nearest_neighbor, translate_resize, OPTIONS_RESIZE_NEAREST,
     ANY, 2, 2, false},
    {"RESHAPE", &op_reshape, translate_reshape, OPTIONS_RESHAPE, ANY, 1, 2, false},
    {"SQUEEZE", &op_squeeze, translate_squeeze, OPTIONS_SQUEEZE, ANY, 1, 1, false},
    {"CONCATENATION", &op_concatenation, translate_concatenation, OPTIONS_CONCATENATION, ANY,
     1, SIZE_MAX, false},
    {"PAD", &op_pad, translate_pad, OPTIONS_NONE, ANY, 2, 2, false},
    {"TRANSPOSE", &op_transpose, translate_transpose, OPTIONS_NONE, ANY, 2, 2, false},
    {"STRIDED_SLICE", &op_strided_slice, translate_strided_slice, OPTIONS_STRIDED_SLICE, ANY,
     4, 4, false},
    {"TFLite_Detection_PostProcess", &op_detection_postprocess, translate_detection, OPTIONS_NONE,
     NUMBERS, 3, 3, true},
};
// clang-format on

const struct translation *find_translation(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (strcmp(translations[i].name, name) == 0)
            return &translations[i];
    return NULL;
}
