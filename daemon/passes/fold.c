#include "daemon/passes/fold.h"

#include <string.h>

#include "daemon/ops/tensor/elementwise.h"
#include "daemon/ops/tensor/gather.h"

#define DTYPES_FOLDED (DTYPES_FLOAT | DTYPES_WIDE | DTYPE_BIT(BOOL))

bool tensor_is_known(const struct tensor *tensor)
{
    return tensor->folded || (tensor->data && dtype_in(tensor->dtype, DTYPES_FOLDED));
}

static double half_value(unsigned bits)
{
    const int exponent = bits >> 10 & 31;
    const double size =
        exponent == 31 ? INFINITY
                       : ldexp((bits & 1023) + (exponent ? 1024 : 0), (int)max64(exponent, 1) - 25);
    return bits >> 15 ? -size : size;
}

double known_value(const struct tensor *tensor, int64_t index)
{
    if (tensor->folded)
        return tensor->folded[index];
    union {
        float f32;
        uint16_t f16;
        int64_t bits;
    } element = {.bits = 0};
    const struct dtype_info *type = dtype_info(tensor->dtype);
    memcpy(&element, (const char *)tensor->data + index * type->size, (size_t)type->size);
    if (dtype_in(tensor->dtype, DTYPES_FLOAT))
        return tensor->dtype == DTYPE_F32 ? element.f32 : half_value(element.f16);
    if (tensor->dtype == DTYPE_BOOL)
        return element.bits != 0;
    return (double)(element.bits > type->max ? element.bits + 2 * type->min : element.bits);
}

struct origin broadcast_origin(const struct node *node, size_t place, int64_t index)
{
    struct origin origin = {place < node->input_count ? place : 0, 0};
    const struct shape *shape = &node->inputs[origin.place]->shape;
    int64_t stride = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t own = size_from_end(shape, axis),
                      size = size_from_end(&node->outputs[0]->shape, axis);
        origin.index += index % size % own * stride;
        stride *= own;
        index /= size;
    }
    return origin;
}

static double value_at(const struct node *node, struct origin origin)
{
    return known_value(node->inputs[origin.place], origin.index);
}

static struct origin viewed_origin(const struct node *node, struct view view, int64_t index)
{
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        view.start += index % view.axes[axis].size * view.axes[axis].stride;
        index /= view.axes[axis].size;
    }
    return (struct origin){0, view.start / dtype_info(node->inputs[0]->dtype)->size};
}

static int axis_of(int32_t axis, const struct shape *shape)
{
    return (axis + shape->rank) % shape->rank;
}

static struct origin joined_origin(const struct node *node, int64_t index)
{
    const struct shape *shape = &node->outputs[0]->shape;
    const int axis = axis_of(((const Armcld__V1__ConcatenationParams *)node->params)->axis, shape);
    const int64_t whole = shape_product(shape, axis, shape->rank);
    int64_t column = index % whole;
    for (size_t place = 0;; place++) {
        const int64_t width = shape_product(&node->inputs[place]->shape, axis, shape->rank);
        if (column < width)
            return (struct origin){place, index / whole * width + column};
        column -= width;
    }
}

static bool gathered_origin(const struct node *node, int64_t index, struct origin *origin)
{
    const Armcld__V1__GatherParams *params = node->params;
    const struct tensor *input = node->inputs[0], *indices = node->inputs[1];
    if (params->batch_dims || !tensor_is_known(indices))
        return false;
    const int axis = axis_of(params->axis, &input->shape);
    const int64_t inner = shape_product(&input->shape, axis + 1, input->shape.rank);
    const int64_t size = input->shape.dims[axis], picks = tensor_elements(indices);
    double pick = known_value(indices, index / inner % picks);
    pick += pick < 0 ? (double)size : 0;
    if (!(pick >= 0 && pick < (double)size))
        return false;
    *origin =
        (struct origin){0, (index / inner / picks * size + (int64_t)pick) * inner + index % inner};
    return true;
}

bool fold_origin(const struct node *node, int64_t index, struct origin *origin)
{
    const struct op *op = node->op;
    if (op == &op_reshape || op == &op_squeeze)
        *origin = (struct origin){0, index};
    else if (op == &op_strided_slice)
        *origin = viewed_origin(node, slice_view(node), index);
    else if (op == &op_transpose)
        *origin = viewed_origin(node, transposed_view(node), index);
    else if (op == &op_concatenation)
        *origin = joined_origin(node, index);
    else if (op == &op_tile)
        *origin = broadcast_origin(node, 0, index);
    else if (op == &op_select && tensor_is_known(node->inputs[2]))
        *origin =
            broadcast_origin(node, value_at(node, broadcast_origin(node, 2, index)) == 0, index);
    else
        return op == &op_gather && gathered_origin(node, index, origin);
    return true;
}

static bool combine(const struct op *op, double a, double b, double *result)
{
    const struct {
        const struct op *op;
        double value;
    } results[] = {
        {&op_add, a + b},
        {&op_sum, a + b},
        {&op_sub, a - b},
        {&op_mul, a * b},
        {&op_reduce_prod, a * b},
        {&op_div, a / b},
        {&op_floor_div, floor(a / b)},
        {&op_floor_mod, a - floor(a / b) * b},
        {&op_pow, pow(a, b)},
        {&op_minimum, fmin(a, b)},
        {&op_reduce_min, fmin(a, b)},
        {&op_logical_and, fmin(a, b)},
        {&op_maximum, fmax(a, b)},
        {&op_reduce_max, fmax(a, b)},
        {&op_logical_or, fmax(a, b)},
        {&op_equal, a == b},
        {&op_not_equal, a != b},
        {&op_less, a < b},
        {&op_less_equal, a <= b},
        {&op_greater, a > b},
        {&op_greater_equal, a >= b},
        {&op_logical_not, a == 0},
        {&op_neg, -a},
        {&op_abs, fabs(a)},
        {&op_square, a * a},
        {&op_sqrt, sqrt(a)},
        {&op_floor, floor(a)},
        {&op_ceil, ceil(a)},
        {&op_round, rint(a)},
        {&op_cast, a},
        {&op_dequantize, a},
        {&op_clamp, a},
        {&op_exp, exp(a)},
        {&op_log, log(a)},
        {&op_erf, erf(a)},
        {&op_tanh, tanh(a)},
        {&op_logistic, 1 / (1 + exp(-a))},
        {&op_hard_swish, a * fmin(fmax(a + 3, 0), 6) / 6},
        {&op_prelu, a < 0 ? a * b : a},
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i].op == op) {
            *result = results[i].value;
            return true;
        }
    }
    return false;
}

bool fold_combine(const struct node *node, double a, double b, double *result)
{
    const struct tensor *output = node->outputs[0];
    if (node->op == &op_leaky_relu)
        combine(&op_prelu, a, ((const Armcld__V1__LeakyReluParams *)node->params)->alpha, result);
    else if (!combine(node->op, a, b, result) ||
             (node->op == &op_dequantize && node->inputs[0]->scale_count))
        return false;
    const struct real_range range = params_range(node->params);
    *result = *result < range.low ? range.low : *result > range.high ? range.high : *result;
    *result = output->dtype == DTYPE_F32    ? (float)*result
              : output->dtype == DTYPE_BOOL ? *result != 0
                                            : trunc(*result);
    return true;
}

bool reduces_whole(const struct node *node)
{
    const struct op *op = node->op;
    return (op == &op_sum || op == &op_reduce_prod || op == &op_reduce_min ||
            op == &op_reduce_max) &&
           tensor_elements(node->outputs[0]) == 1 && tensor_elements(node->inputs[0]) <= MAX_FOLDED;
}

static bool reduce(const struct node *node, double *value)
{
    const int64_t count = tensor_elements(node->inputs[0]);
    *value = count ? known_value(node->inputs[0], 0) : 1;
    for (int64_t i = 1; i < count; i++)
        fold_combine(node, *value, known_value(node->inputs[0], i), value);
    return count || node->op == &op_reduce_prod;
}

static bool evaluate(const struct node *node, int64_t index, double *value)
{
    struct origin origin;
    if (fold_origin(node, index, &origin)) {
        *value = value_at(node, origin);
        return true;
    }
    if (reduces_whole(node))
        return reduce(node, value);
    return node->op->is_elementwise &&
           fold_combine(node, value_at(node, broadcast_origin(node, 0, index)),
                        value_at(node, broadcast_origin(node, 1, index)), value);
}

bool fold_node(struct graph *graph, const struct node *node)
{
    struct tensor *output = node->outputs[0];
    const int64_t count = tensor_elements(output);
    if (count > MAX_FOLDED || !dtype_in(output->dtype, DTYPES_FOLDED & ~DTYPE_BIT(F16)))
        return true;
    for (size_t i = 0; i < node->input_count; i++)
        if (!node->inputs[i] || !tensor_is_known(node->inputs[i]))
            return true;
    double values[MAX_FOLDED] = {0};
    for (int64_t i = 0; i < count; i++)
        if (!evaluate(node, i, &values[i]))
            return true;
    output->folded = pool_copy(&graph->pool, values, (size_t)max64(count, 1) * sizeof(double));
    return output->folded;
}
