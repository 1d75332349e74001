// Reductions along axes, and the operators that pick by size.
#include <float.h>
#include <math.h>

#include "daemon/import/onnx/translations.h"

static unsigned read_reduced(struct onnx_node *node, struct value x)
{
    const struct numbers axes = onnx_numbers(node, "axes", 1);
    return axes.count || onnx_int(node, "noop_with_empty_axes", 0)
               ? onnx_axes(node, axes, value_rank(x))
               : (1U << value_rank(x)) - 1;
}

static struct value reduce(struct onnx_node *node, const struct op *op, struct value x)
{
    return value_reduce(node, op, x, read_reduced(node, x), onnx_int(node, "keepdims", 1));
}

// The sum of a function, and a function of that. Either may be NULL. Integers keep their type.
static struct value sum_between(struct onnx_node *node, const struct op *before,
                                const struct op *after)
{
    const struct value input = value_plain(node, onnx_input(node, 0));
    struct value x = after ? value_cast(node, input, DTYPE_F32) : value_widened(node, input);
    x = reduce(node, &op_sum, before ? value_unary(node, before, x) : x);
    return value_cast(node, after ? value_unary(node, after, x) : x, input.tensor->dtype);
}

struct value onnx_reduce(struct onnx_node *node)
{
    const struct value x = value_plain(node, onnx_input(node, 0));
    return value_cast(node, reduce(node, node->entry->op, value_widened(node, x)), x.tensor->dtype);
}

struct value onnx_reduce_l1(struct onnx_node *node)
{
    return sum_between(node, &op_abs, NULL);
}

struct value onnx_reduce_l2(struct onnx_node *node)
{
    return sum_between(node, &op_square, &op_sqrt);
}

struct value onnx_reduce_sum_square(struct onnx_node *node)
{
    return sum_between(node, &op_square, NULL);
}

struct value onnx_reduce_log_sum(struct onnx_node *node)
{
    return sum_between(node, NULL, &op_log);
}

// The largest is taken out first, so that no exponential overflows.
struct value onnx_reduce_log_sum_exp(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    const unsigned axes = read_reduced(node, x);
    const struct value largest =
        value_clamp(node, value_reduce(node, &op_reduce_max, x, axes, true), -FLT_MAX, FLT_MAX);
    const struct value sum = value_reduce(
        node, &op_sum, value_unary(node, &op_exp, value_binary(node, &op_sub, x, largest)), axes,
        true);
    const struct value result =
        value_binary(node, &op_add, value_unary(node, &op_log, sum), largest);
    return value_squeeze(node, result, onnx_int(node, "keepdims", 1) ? 0 : axes);
}

// Its first position, for the 64-bit integers that arg_max does not take.
static struct value find_extreme(struct onnx_node *node, const struct op *op, struct value x,
                                 int axis)
{
    const int64_t size = value_shape(x)->dims[axis];
    const struct value extreme = value_reduce(
        node, op == &op_arg_max ? &op_reduce_max : &op_reduce_min, x, 1U << axis, true);
    const struct value places = value_places(node, DTYPE_S64, size, axis, value_rank(x));
    const struct value hits = value_select(node, value_binary(node, &op_equal, x, extreme), places,
                                           value_scalar(node, DTYPE_S64, (double)size));
    return value_reduce(node, &op_reduce_min, hits, 1U << axis, false);
}

static struct value position_of_extreme(struct onnx_node *node, const struct op *op, struct value x,
                                        int axis)
{
    if (x.tensor->dtype == DTYPE_S64)
        return find_extreme(node, op, x, axis);
    Armcld__V1__ArgMaxParams *params = onnx_params(node, op);
    SET(*params, axis, axis);
    struct value found = value_step(node, op, params, PLAIN(DTYPE_S64), ~(1U << axis), VALUES(x));
    found.axis -= x.axis > axis;
    return found;
}

struct value onnx_arg_extreme(struct onnx_node *node)
{
    const struct op *op = node->entry->op;
    struct value x = onnx_input(node, 0);
    const int axis = onnx_axis(node, onnx_int(node, "axis", 0), value_rank(x));
    const int64_t size = value_shape(x)->dims[axis];
    const bool takes_last = onnx_int(node, "select_last_index", 0) && size > 1;
    if (dtype_info(x.tensor->dtype)->size > 1)
        x = value_widened(node, x);
    if (takes_last)
        x = value_slice(node, x, axis, (struct cut){size - 1, size, -1});
    if (varies_along(x, axis))
        x = value_masked(node, x, op == &op_arg_max ? -INFINITY : INFINITY);
    struct value found = position_of_extreme(node, op, x, axis);
    if (takes_last)
        found = value_binary(node, &op_sub, value_scalar(node, DTYPE_S64, (double)size - 1), found);
    found.is_natural = true;
    return value_unsqueeze(node, found, (unsigned)(onnx_int(node, "keepdims", 1) != 0) << axis);
}

// In the opposite order, with no overflow.
static struct value mirrored(struct onnx_node *node, struct value x)
{
    if (x.tensor->dtype == DTYPE_F32)
        return value_unary(node, &op_neg, x);
    return value_binary(node, &op_sub, value_scalar(node, x.tensor->dtype, -1), x);
}

struct value onnx_top_k(struct onnx_node *node)
{
    const struct value input = value_plain(node, onnx_input(node, 0)), k = onnx_optional(node, 1);
    const int last = value_rank(input) - 1,
              axis = onnx_axis(node, onnx_int(node, "axis", -1), last + 1);
    const bool takes_largest = onnx_int(node, "largest", 1);
    struct length *length =
        k.sizes && tensor_elements(k.tensor) == 1 ? value_as_length(node, k, 0) : NULL;
    if (length)
        length = length_cut(node, length, value_shape(input)->dims[axis]);
    Armcld__V1__TopKParams *params = onnx_params(node, &op_top_k);
    SET(*params, k,
        (int32_t)(length     ? length->most
                  : k.tensor ? number_at(onnx_list(node, "k", 1, 1), 0, -1)
                             : onnx_int(node, "k", -1)));

    struct value x = value_widened(node, input);
    x = value_move_axis(node, takes_largest ? x : mirrored(node, x), axis, last);
    if (varies_along(x, last))
        x = value_masked(node, x, -INFINITY);
    if (x.length && length)
        refuse_length(node);
    struct value values = {compose_tensor(&node->composer, x.tensor), length ?: x.length,
                           length ? last : x.axis, NULL, false};
    struct value indices = {compose_tensor(&node->composer, PLAIN(DTYPE_S32)), values.length,
                            values.axis, NULL, true};
    compose_node(&node->composer, &op_top_k, params, TENSORS(x.tensor),
                 TENSORS(values.tensor, indices.tensor));
    onnx_give(node, 1, value_cast(node, value_move_axis(node, indices, last, axis), DTYPE_S64));
    values = value_move_axis(node, values, last, axis);
    return value_cast(node, takes_largest ? values : mirrored(node, values), input.tensor->dtype);
}
