// Convolutions and products.
#include <string.h>

#include "daemon/import/tflite/translations.h"

// The interpreter goes by a bias's size alone, and converters write such shapes as [1, N].
static void flatten_bias(struct operation *operation)
{
    struct model_tensor *bias = operation->input_count > 2 ? operation->inputs[2] : NULL;
    if (!bias || shape_of(bias)->rank == 1)
        return;
    const struct shape flat = SHAPE(shape_elements(shape_of(bias)));
    if (constant_data(operation->importer, bias)) {
        // A copy, since others may read it as it is. The quickest kernels need a plain constant.
        operation->inputs[2] = constant_copy(operation->importer, bias);
        operation->inputs[2]->description.shape = flat;
    } else {
        operation->inputs[2] = reshaped(operation, bias, flat);
    }
}

struct model_tensor *dequantized(struct operation *operation, struct model_tensor *weights)
{
    if (weights->dequantized)
        return weights->dequantized;
    struct model_tensor *source = weights,
                        *floats = typed_like(operation, weights, TYPE_FLOAT32, DTYPE_F32);
    // Early converters called symmetric weights uint8, though they are signed.
    if (weights->description.dtype == DTYPE_QASYMM8 && !weights->description.zero_point &&
        constant_data(operation->importer, weights)) {
        source = constant_copy(operation->importer, weights);
        source->description.dtype = DTYPE_QASYMM8_SIGNED;
    }
    return weights->dequantized = add_step(operation, &op_dequantize, NULL, source, floats);
}

static void take_weights(struct operation *operation)
{
    if (operation->inputs[0]->type == TYPE_FLOAT32 && operation->inputs[1]->type != TYPE_FLOAT32)
        operation->inputs[1] = dequantized(operation, operation->inputs[1]);
}

static void take_weights_and_bias(struct operation *operation)
{
    take_weights(operation);
    flatten_bias(operation);
    if (operation->inputs[1]->is_batched)
        refuse_batch(operation);
}

#define SET_PRECISION(params, operation)                                                           \
    do {                                                                                           \
        if ((operation)->inputs[0]->type != TYPE_FLOAT32)                                          \
            SET(*(params), multiplier_precision,                                                   \
                ARMCLD__V1__MULTIPLIER_PRECISION__MULTIPLIER_PRECISION_TFLITE);                    \
    } while (0)

static void add_convolution(struct operation *operation, unsigned activation_field)
{
    take_weights_and_bias(operation);
    Armcld__V1__ConvolutionParams *params = new_params(operation);
    SET(*params, padding_mode, read_padding(operation));
    SET(*params, activation, read_activation(operation, activation_field));
    SET_PRECISION(params, operation);
    params->n_stride = params->n_dilation = 2;
    params->stride = read_pair(operation, 1, 0);
    params->dilation = read_pair(operation, activation_field + 1, 1);
    add_node(operation, params);
}

void translate_conv(struct operation *operation)
{
    add_convolution(operation, 3);
}

// Field 3 is the depth multiplier, which files get wrong. It follows from the weights.
void translate_depthwise(struct operation *operation)
{
    add_convolution(operation, 4);
}

void translate_fully_connected(struct operation *operation)
{
    take_weights_and_bias(operation);
    if (table_byte(operation->options, 1))
        import_unsupported(operation->importer, "FULLY_CONNECTED with shuffled weights");
    const struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    struct shape kept = *shape_of(input);
    bool keeps_dims = table_byte(operation->options, 2) && kept.rank != 2 && kept.rank > 0;
    if (keeps_dims) {
        kept.dims[kept.rank - 1] = shape_of(operation->inputs[1])->dims[0];
        operation->outputs[0] = like(operation, output);
    }
    Armcld__V1__MatrixParams *params = new_params(operation);
    SET(*params, activation, read_activation(operation, 0));
    SET_PRECISION(params, operation);
    add_node(operation, params);
    if (keeps_dims)
        add_reshape(operation, operation->outputs[0], output, kept);
}

static void add_transposed(struct operation *operation,
                           Armcld__V1__TransposedConvolutionParams *params,
                           const int64_t padding[2], const int64_t output_size[2])
{
    take_weights_and_bias(operation);
    SET_PRECISION(params, operation);
    params->n_stride = params->n_padding = params->n_output_size = 2;
    params->padding = copy_int32(operation->importer, padding, 2);
    params->output_size = copy_int32(operation->importer, output_size, 2);
    add_node(operation, params);
}

// Its padding is that of the convolution from its output to its input.
void translate_transpose_conv(struct operation *operation)
{
    int64_t shape[4];
    if (!require_type(operation, operation->inputs[2], TYPES_REAL) ||
        !read_exactly(operation, 0, 4, shape))
        return;
    operation->inputs[0] = operation->inputs[2];
    operation->inputs[2] = operation->input_count > 3 ? operation->inputs[3] : NULL;
    Armcld__V1__TransposedConvolutionParams *params = new_params(operation);
    SET(*params, activation, read_activation(operation, 3));
    params->stride = read_pair(operation, 1, 0);
    const bool is_same = read_padding(operation) == ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME;
    int64_t padding[2] = {0};
    for (int axis = 0; is_same && axis < 2; axis++) {
        const int64_t stride = max64(params->stride[axis], 1), size = shape[1 + axis];
        padding[axis] = max64((divide_up(size, stride) - 1) * stride +
                                  shape_of(operation->inputs[1])->dims[1 + axis] - size,
                              0) /
                        2;
    }
    add_transposed(operation, params, padding, shape + 1);
}

// MediaPipe's options are three words, and its output's size follows from its input's.
void translate_transpose_bias(struct operation *operation)
{
    enum { SAME = 1, VALID = 2 };
    const struct vector options = read_custom_options(operation);
    int32_t words[3] = {0}; // the padding, and the strides along the width and the height
    if (options.count >= sizeof(words))
        memcpy(words, vector_bytes(options), sizeof(words));
    if (words[0] != SAME && words[0] != VALID)
        reader_damaged(options.reader, operation->table.position,
                       "its options must be a padding of 1 or 2 and two strides");
    int64_t stride[2] = {words[2], words[1]}, padding[2], size[2];
    for (int axis = 0; axis < 2; axis++) {
        const int64_t input = shape_of(operation->inputs[0])->dims[1 + axis];
        const int64_t kernel = shape_of(operation->inputs[1])->dims[1 + axis];
        const int64_t cut =
            words[0] == SAME ? max64(kernel - (input - 1) % max64(stride[axis], 1) - 1, 0) : 0;
        padding[axis] = cut / 2;
        size[axis] = stride[axis] * (input - 1) + kernel - cut;
    }
    Armcld__V1__TransposedConvolutionParams *params = new_params(operation);
    params->stride = copy_int32(operation->importer, stride, 2);
    add_transposed(operation, params, padding, size);
}

void translate_batch_matmul(struct operation *operation)
{
    take_weights(operation);
    Armcld__V1__MatmulParams *params = new_params(operation);
    SET_PRECISION(params, operation);
    SET(*params, transpose_a, table_byte(operation->options, 0) != 0);
    SET(*params, transpose_b, table_byte(operation->options, 1) != 0);
    const int a_rank = shape_of(operation->inputs[0])->rank,
              b_rank = shape_of(operation->inputs[1])->rank;
    if ((operation->inputs[0]->is_batched && a_rank == 2 && (params->transpose_a || b_rank > 2)) ||
        (operation->inputs[1]->is_batched && b_rank == 2))
        refuse_batch(operation);
    else if (a_rank > 2 && b_rank > 2)
        align_batch_axes(operation);
    add_node(operation, params);
}
