// Quantized operators. Each is spelt out as dequantizing, its float operator and quantizing, as a
// QDQ model has it. The passes then put both kinds on the integer kernels.
#include <inttypes.h>
#include <math.h>

#include "daemon/import/onnx/constants.h"
#include "daemon/import/onnx/translations.h"
#include "daemon/passes/fold.h"

struct quantization {
    struct value scale, zero_point; // the second may be left out
    int64_t axis;                   // of a list of scales
};

static struct quantization read_quantization(struct onnx_node *node, size_t first, int64_t axis)
{
    return (struct quantization){onnx_floats(node, first), onnx_optional(node, first + 1), axis};
}

// False unless all its elements are known to be one number. Exporters cast and tile zero points.
static bool read_uniform(const struct tensor *tensor, double *number)
{
    *number = 0;
    for (int i = 0; i < 4 && tensor && !tensor->data && !tensor->folded; i++) {
        const struct node *writer = written_by(tensor, &op_cast) ?: written_by(tensor, &op_tile) ?: written_by(tensor, &op_reshape);
        tensor = writer ? writer->inputs[0] : tensor;
    }
    if (tensor && !tensor->data && !tensor->folded)
        return false;
    for (int64_t i = 0; tensor && i < tensor_elements(tensor); i++) {
        if (i && known_value(tensor, i) != *number)
            return false;
        *number = known_value(tensor, i);
    }
    return true;
}

// False unless the scales and the one zero point are known, and such as a tensor may have.
static bool read_encoding(struct onnx_node *node, struct quantization q, struct value x,
                          enum dtype dtype, struct tensor *encoding)
{
    const int64_t count = tensor_elements(q.scale.tensor);
    double zero_point;
    if (!count || !tensor_is_known(q.scale.tensor) ||
        !read_uniform(q.zero_point.tensor, &zero_point) ||
        !(zero_point >= (double)dtype_info(dtype)->min &&
          zero_point <= (double)dtype_info(dtype)->max))
        return false;
    float *scales = onnx_alloc(node, count, sizeof(*scales));
    for (int64_t i = 0; i < count; i++)
        if (!isnormal(scales[i] = (float)known_value(q.scale.tensor, i)) || scales[i] < 0)
            return false;
    *encoding = (struct tensor){.dtype = dtype == DTYPE_U8   ? DTYPE_QASYMM8
                                         : dtype == DTYPE_S8 ? DTYPE_QASYMM8_SIGNED
                                                             : dtype,
                                .scales = scales,
                                .scale_count = (size_t)count,
                                .zero_point = (int32_t)fmax(fmin(zero_point, INT32_MAX), INT32_MIN),
                                .axis = count > 1 ? onnx_axis(node, q.axis, value_rank(x)) : 0};
    return true;
}

// A scale or a zero point, in a shape that broadcasts along its axis.
static struct value placed(struct onnx_node *node, struct value list, struct quantization q,
                           struct value x)
{
    if (onnx_int(node, "block_size", 0))
        onnx_unsupported(node, "in blocks");
    if (tensor_elements(list.tensor) == 1)
        return value_reshape(node, list, (struct shape){0});
    return value_along(node, list, onnx_axis(node, q.axis, value_rank(x)), value_rank(x));
}

static struct value dequantize(struct onnx_node *node, struct value x, struct quantization q)
{
    const enum dtype dtype = value_plain(node, x).tensor->dtype;
    const struct value scale = placed(node, q.scale, q, x);
    struct tensor encoding;
    if ((dtype == DTYPE_U8 || dtype == DTYPE_S8 || dtype == DTYPE_S32) &&
        read_encoding(node, q, x, dtype, &encoding)) {
        // Scales by channel go with symmetric signed bytes.
        if (encoding.scale_count > 1 && dtype != DTYPE_S32 &&
            encoding.zero_point == (dtype == DTYPE_U8 ? 128 : 0)) {
            if (dtype == DTYPE_U8)
                x = value_cast(node, value_with(node, &op_sub, value_widened(node, x), 128),
                               DTYPE_S8);
            encoding.dtype = DTYPE_QSYMM8_PER_CHANNEL;
            encoding.zero_point = 0;
        }
        if (dtype_in(encoding.dtype, DTYPES_QASYMM8) ? encoding.scale_count == 1
                                                     : !encoding.zero_point)
            return value_map(node, &op_dequantize, NULL, PLAIN(DTYPE_F32),
                             VALUES(value_relabel(node, x, &encoding)));
    }
    x = value_widened(node, x);
    if (q.zero_point.tensor)
        x = value_binary(node, &op_sub, x, value_widened(node, placed(node, q.zero_point, q, x)));
    return value_binary(node, &op_mul, value_cast(node, x, DTYPE_F32), scale);
}

// Without a zero point, the result has this type.
static struct value quantize(struct onnx_node *node, struct value x, struct quantization q,
                             enum dtype dtype)
{
    if (q.zero_point.tensor)
        dtype = value_plain(node, q.zero_point).tensor->dtype;
    x = value_cast(node, x, DTYPE_F32);
    const struct value scale = placed(node, q.scale, q, x);
    struct tensor encoding;
    if ((dtype == DTYPE_U8 || dtype == DTYPE_S8) && !value_rank(scale) &&
        read_encoding(node, q, x, dtype, &encoding))
        return value_map(node, &op_quantize_to_even, NULL, &encoding, VALUES(x));
    x = value_unary(node, &op_round, value_binary(node, &op_div, x, scale));
    if (q.zero_point.tensor)
        x = value_binary(node, &op_add, x,
                         value_cast(node, placed(node, q.zero_point, q, x), DTYPE_F32));
    return value_cast(node, x, dtype);
}

struct value onnx_quantize_linear(struct onnx_node *node)
{
    const int64_t type = onnx_int(node, "output_dtype", 0);
    return quantize(node, onnx_input(node, 0),
                    read_quantization(node, 1, onnx_int(node, "axis", 1)),
                    type ? onnx_computed_dtype(node, type) : DTYPE_U8);
}

struct value onnx_dequantize_linear(struct onnx_node *node)
{
    return dequantize(node, onnx_input(node, 0),
                      read_quantization(node, 1, onnx_int(node, "axis", 1)));
}

// The input at `first`, by the scale and the zero point that follow it.
static struct value real_input(struct onnx_node *node, size_t first, int64_t axis)
{
    return dequantize(node, onnx_input(node, first), read_quantization(node, first + 1, axis));
}

// By the scale and the zero point at `first`. It has the type of the first operand unless they say
// otherwise.
static struct value stored_result(struct onnx_node *node, struct value result, size_t first,
                                  size_t operand)
{
    return quantize(node, result, read_quantization(node, first, 1),
                    value_plain(node, onnx_input(node, operand)).tensor->dtype);
}

// The bias of a product of the inputs 0 and 3, in steps of their scales' product.
static struct value real_bias(struct onnx_node *node, size_t input)
{
    const struct value bias = onnx_optional(node, input), a = onnx_floats(node, 1),
                       b = onnx_floats(node, 4);
    if (!bias.tensor)
        return bias;
    const int64_t count = tensor_elements(b.tensor);
    if (!tensor_is_known(a.tensor) || !tensor_is_known(b.tensor) || tensor_elements(a.tensor) != 1)
        return dequantize(node, bias,
                          (struct quantization){value_binary(node, &op_mul, a, b), .axis = -1});
    float *scales = onnx_alloc(node, count, sizeof(*scales));
    for (int64_t i = 0; i < count; i++)
        scales[i] = (float)known_value(a.tensor, 0) * (float)known_value(b.tensor, i);
    return dequantize(
        node, bias,
        (struct quantization){value_table(node, DTYPE_F32, SHAPE(count), scales), .axis = -1});
}

struct value onnx_qlinear_conv(struct onnx_node *node)
{
    const struct value x = real_input(node, 0, 1), weights = real_input(node, 3, 0);
    return stored_result(node, onnx_convolve(node, x, weights, real_bias(node, 8)), 6, 0);
}

struct value onnx_qlinear_matmul(struct onnx_node *node)
{
    const struct value a = real_input(node, 0, -2);
    return stored_result(node, onnx_matrix_product(node, a, real_input(node, 3, -1)), 6, 0);
}

// Its alpha scales the bias too. Without a scale for it, the result stays real.
struct value onnx_qgemm(struct onnx_node *node)
{
    const struct value a = real_input(node, 0, 0),
                       b = real_input(node, 3, !onnx_int(node, "transB", 0)),
                       bias = real_bias(node, 6);
    const struct value product = onnx_general_product(
        node, a, b,
        bias.tensor ? value_with(node, &op_mul, bias, onnx_float(node, "alpha", 1)) : bias);
    return onnx_optional(node, 7).tensor ? stored_result(node, product, 7, 0) : product;
}

struct value onnx_qlinear_pair(struct onnx_node *node)
{
    const struct value a = real_input(node, 0, 1);
    return stored_result(node, value_binary(node, node->entry->op, a, real_input(node, 3, 1)), 6,
                         0);
}

struct value onnx_qlinear_sigmoid(struct onnx_node *node)
{
    return stored_result(node, value_unary(node, &op_logistic, real_input(node, 0, 1)), 3, 0);
}

struct value onnx_qlinear_leaky_relu(struct onnx_node *node)
{
    return stored_result(
        node, onnx_leak(node, real_input(node, 0, 1), onnx_float(node, "alpha", 0.01F)), 3, 0);
}

struct value onnx_qlinear_softmax(struct onnx_node *node)
{
    return stored_result(node,
                         onnx_normalize_exponentials(node, &op_softmax, real_input(node, 0, 1),
                                                     onnx_int(node, "opset", 13)),
                         3, 0);
}

struct value onnx_qlinear_concat(struct onnx_node *node)
{
    const size_t count = (size_t)max64((int64_t)node->proto->n_input / 3, 1);
    struct value *parts = onnx_alloc(node, (int64_t)count, sizeof(*parts));
    for (size_t i = 0; i < count; i++)
        parts[i] = stored_result(node, real_input(node, 2 + 3 * i, 1), 0, 2);
    return value_concat(node, (struct values){parts, count},
                        onnx_axis(node, onnx_int(node, "axis", 1), value_rank(parts[0])));
}

static int channels_of(struct onnx_node *node, struct value x)
{
    onnx_require_rank(node, x, 3, MAX_RANK);
    return onnx_int(node, "channels_last", 0) ? value_rank(x) - 1 : 1;
}

// ONNX Runtime sums the bytes and scales once, so that a mean half way between two steps is a true
// tie.
struct value onnx_qlinear_global_average_pool(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0), zero_point = onnx_optional(node, 2);
    const unsigned axes = ((1U << value_rank(x)) - 2) & ~(1U << channels_of(node, x));
    if (x.length && x.axis)
        refuse_length(node);
    struct value sum = value_reduce(node, &op_sum, value_widened(node, x), axes, true);
    const double count =
        (double)tensor_elements(x.tensor) / (double)max64(tensor_elements(sum.tensor), 1);
    if (zero_point.tensor)
        sum = value_binary(node, &op_sub, sum,
                           value_with(node, &op_mul, value_widened(node, zero_point), count));
    struct quantization to = read_quantization(node, 3, 1);
    const struct value factor = value_binary(node, &op_div, onnx_floats(node, 1),
                                             value_with(node, &op_mul, to.scale, count));
    to.scale = value_scalar(node, DTYPE_F32, 1);
    return quantize(node, value_binary(node, &op_mul, value_cast(node, sum, DTYPE_F32), factor), to,
                    value_plain(node, x).tensor->dtype);
}

struct value onnx_qlinear_average_pool(struct onnx_node *node)
{
    const struct value x = real_input(node, 0, 1);
    const int channels = channels_of(node, x);
    const struct value image = value_move_axis(node, x, channels, 1),
                       mean = onnx_average(node, image);
    const struct numbers sizes = onnx_numbers(node, "kernel_shape", NO_INPUT);
    bool is_global = shape_product(value_shape(mean), 2, value_rank(x)) == 1;
    for (size_t side = 0; side < sizes.count; side++)
        is_global &= number_at(sizes, side, 0) == value_shape(image)->dims[2 + side];
    const struct numbers pads = onnx_numbers(node, "pads", NO_INPUT);
    for (size_t i = 0; i < pads.count; i++)
        is_global &= !number_at(pads, i, 0);
    return is_global ? onnx_qlinear_global_average_pool(node)
                     : stored_result(node, value_move_axis(node, mean, 1, channels), 3, 0);
}
