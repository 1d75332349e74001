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
        int32_t s32;
        int64_t s64;
    } element = {.s64 = 0};
    const int size = dtype_info(tensor->dtype)->size;
    memcpy(&element, (const char *)tensor->data + index * size, (size_t)size);
    switch (tensor->dtype) {
    case DTYPE_F32:
        return element.f32;
    case DTYPE_F16:
        return half_value(element.f16);
    case DTYPE_S32:
        return element.s32;
    case DTYPE_S64:
        return (double)element.s64;
    default:
        return element.s64 != 0;
    }
}

// An operand that is shorter than the output repeats, as in a broadcast or a tile.
static double operand_value(const struct node *node, size_t place, int64_t index)
{
    const struct tensor *operand = node->inputs[place < node->input_count ? place : 0];
    int64_t at = 0, stride = 1;
    for (int axis = 0; axis < operand->shape.rank; axis++) {
        const int64_t own = size_from_end(&operand->shape, axis),
                      size = size_from_end(&node->outputs[0]->shape, axis);
        at += index % size % own * stride;
        stride *= own;
        index /= size;
    }
    return known_value(operand, at);
}

static double viewed_value(const struct tensor *input, struct view view, int64_t index)
{
    for (int axis = view.rank - 1; axis >= 0; axis--) {
        view.start += index % view.axes[axis].size * view.axes[axis].stride;
        index /= view.axes[axis].size;
    }
    return known_value(input, view.start / dtype_info(input->dtype)->size);
}

static int axis_of(int32_t axis, const struct shape *shape)
{
    return (axis + shape->rank) % shape->rank;
}

static double joined_value(const struct node *node, int64_t index)
{
    const struct shape *shape = &node->outputs[0]->shape;
    const int axis = axis_of(((const Armcld__V1__ConcatenationParams *)node->params)->axis, shape);
    const int64_t whole = shape_product(shape, axis, shape->rank);
    int64_t column = index % whole;
    for (struct tensor *const *part = node->inputs;; part++) {
        const int64_t width = shape_product(&(*part)->shape, axis, shape->rank);
        if (column < width)
            return known_value(*part, index / whole * width + column);
        column -= width;
    }
}

static double gathered_value(const struct node *node, int64_t index)
{
    const struct tensor *input = node->inputs[0], *indices = node->inputs[1];
    const int axis = axis_of(((const Armcld__V1__GatherParams *)node->params)->axis, &input->shape);
    const int64_t inner = shape_product(&input->shape, axis + 1, input->shape.rank);
    const int64_t size = input->shape.dims[axis], picks = tensor_elements(indices);
    double pick = known_value(indices, index / inner % picks);
    pick += pick < 0 ? (double)size : 0;
    if (!(pick >= 0 && pick < (double)size))
        return 0;
    return known_value(input,
                       (index / inner / picks * size + (int64_t)pick) * inner + index % inner);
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
        {&op_tile, a},
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i].op == op) {
            *result = results[i].value;
            return true;
        }
    }
    return false;
}

// Only of a whole tensor.
static bool reduce(const struct node *node, double *value)
{
    const int64_t count = tensor_elements(node->inputs[0]);
    if (tensor_elements(node->outputs[0]) != 1 || count > MAX_FOLDED ||
        (!count && node->op != &op_reduce_prod))
        return false;
    *value = count ? known_value(node->inputs[0], 0) : 1;
    for (int64_t i = 1; i < count; i++)
        combine(node->op, *value, known_value(node->inputs[0], i), value);
    return true;
}

static bool evaluate_elementwise(const struct node *node, int64_t index, double *value)
{
    // Other operators' inputs need not broadcast.
    if (!combine(node->op, 1, 1, value))
        return false;
    combine(node->op, operand_value(node, 0, index), operand_value(node, 1, index), value);
    const Armcld__V1__ArithmeticParams *params = node->params;
    struct real_range range;
    struct status checked;
    if (params->base.descriptor == &armcld__v1__arithmetic_params__descriptor &&
        activation_range(params->activation, params->clamp, params->n_clamp, &range, &checked))
        *value = fmin(fmax(*value, range.low), range.high);
    return true;
}

static bool evaluate(const struct node *node, int64_t index, double *value)
{
    const struct op *op = node->op;
    if (op == &op_reshape || op == &op_squeeze)
        *value = known_value(node->inputs[0], index);
    else if (op == &op_strided_slice)
        *value = viewed_value(node->inputs[0], slice_view(node), index);
    else if (op == &op_transpose)
        *value = viewed_value(node->inputs[0], transposed_view(node), index);
    else if (op == &op_concatenation)
        *value = joined_value(node, index);
    else if (op == &op_gather && !((const Armcld__V1__GatherParams *)node->params)->batch_dims)
        *value = gathered_value(node, index);
    else if (op == &op_select)
        *value = operand_value(node, operand_value(node, 2, index) == 0, index);
    else if (op == &op_sum || op == &op_reduce_prod || op == &op_reduce_min || op == &op_reduce_max)
        return reduce(node, value);
    else
        return evaluate_elementwise(node, index, value);
    return true;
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
    for (int64_t i = 0; i < count; i++) {
        if (!evaluate(node, i, &values[i]))
            return true;
        values[i] = output->dtype == DTYPE_F32    ? (float)values[i]
                    : output->dtype == DTYPE_BOOL ? values[i] != 0
                                                  : trunc(values[i]);
    }
    output->folded = pool_copy(&graph->pool, values, (size_t)max64(count, 1) * sizeof(double));
    return output->folded;
}
