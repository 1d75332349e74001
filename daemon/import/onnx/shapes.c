// Operators that make constants, or read and change shapes.
#include <inttypes.h>
#include <math.h>

#include "daemon/import/onnx/constants.h"
#include "daemon/import/onnx/translations.h"
#include "daemon/passes/fold.h"

struct value onnx_constant_node(struct onnx_node *node)
{
    if (node->proto->n_attribute != 1)
        onnx_invalid(node, "it has %zu attributes; it must have one", node->proto->n_attribute);
    const Onnx__AttributeProto *value = node->proto->attribute[0];
    if (value->t)
        return onnx_constant(node, value->t);
    if (!strcmp(value->name, "value_floats"))
        return value_table(node, DTYPE_F32, SHAPE((int64_t)value->n_floats),
                           value->floats ?: &value->f);
    if (!strcmp(value->name, "value_ints"))
        return value_table(node, DTYPE_S64, SHAPE((int64_t)value->n_ints),
                           value->ints ?: &value->i);
    if (!strcmp(value->name, "value"))
        onnx_invalid(node, "its value is not a tensor");
    const bool is_float = !strcmp(value->name, "value_float");
    return value_table(node, is_float ? DTYPE_F32 : DTYPE_S64, (struct shape){0},
                       is_float ? (const void *)&value->f : &value->i);
}

static struct value sizes_between(struct onnx_node *node, struct value x, int from, int to)
{
    if (from >= to || !x.length || x.axis < from || x.axis >= to)
        return value_table(node, DTYPE_S64, SHAPE(max64(to - from, 0)),
                           value_shape(x)->dims + from);
    struct value sizes[MAX_RANK];
    for (int axis = from; axis < to; axis++)
        sizes[axis - from] = value_unsqueeze(node, value_size(node, x, axis), 1);
    return value_concat(node, (struct values){sizes, (size_t)(to - from)}, 0);
}

static int bound_among(int64_t bound, int rank)
{
    return (int)clamp64(bound < 0 ? bound + rank : bound, 0, rank);
}

struct value onnx_shape(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const int rank = value_rank(x);
    return sizes_between(node, x, bound_among(onnx_int(node, "start", 0), rank),
                         bound_among(onnx_int(node, "end", rank), rank));
}

struct value onnx_size(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    return value_reduce(node, &op_reduce_prod, sizes_between(node, x, 0, value_rank(x)), 1, false);
}

// A shape that an input gives. One of its sizes may be a length, and is then the most that can be.
struct target {
    struct shape shape;
    struct length *length;
    int axis;
};

static struct target read_target(struct onnx_node *node, size_t input)
{
    const struct value list = onnx_input(node, input);
    if (tensor_elements(list.tensor) > MAX_RANK)
        onnx_unsupported(node, "with more than %d axes", MAX_RANK);
    if (list.length)
        refuse_length(node);
    const struct numbers known =
        list.sizes ? (struct numbers){0} : onnx_numbers(node, "shape", input);
    struct target target = {.shape.rank = (int)tensor_elements(list.tensor), .axis = ANY_AXIS};
    for (int axis = 0; axis < target.shape.rank; axis++) {
        struct length *length = list.sizes ? value_as_length(node, list, axis) : NULL;
        target.shape.dims[axis] =
            list.sizes ? (int64_t)fmax(fmin(list.sizes[axis].high, INT32_MAX), INT32_MIN)
                       : number_at(known, (size_t)axis, 0);
        if (length && target.length)
            refuse_length(node);
        if (length) {
            target.length = length;
            target.axis = axis;
        }
    }
    return target;
}

static struct value expand_to(struct onnx_node *node, struct value x, struct target target)
{
    const int from_end = target.shape.rank - target.axis;
    if (x.length && target.length) {
        if (value_rank(x) - x.axis != from_end)
            refuse_length(node);
        target.length = length_shared(x.length, target.length);
        x = value_slice(node, x, x.axis, (struct cut){0, target.length->most, 1});
        target.shape.dims[target.axis] = 1;
    }
    x = value_expand(node, x, target.shape);
    if (target.length) {
        x.length = target.length;
        x.axis = value_rank(x) - from_end;
        if (value_shape(x)->dims[x.axis] != x.length->most)
            refuse_length(node);
        x.sizes = NULL;
    }
    return x;
}

struct value onnx_expand(struct onnx_node *node)
{
    return expand_to(node, onnx_input(node, 0), read_target(node, 1));
}

struct value onnx_constant_of_shape(struct onnx_node *node)
{
    const Onnx__AttributeProto *value = onnx_attribute(node, "value");
    const struct value fill =
        value && value->t ? onnx_constant(node, value->t) : value_scalar(node, DTYPE_F32, 0);
    return expand_to(node, value_reshape(node, fill, (struct shape){0}), read_target(node, 0));
}

static double read_scalar(struct onnx_node *node, const char *name, size_t input)
{
    const struct numbers list = onnx_list(node, name, input, 1);
    if (!list.count)
        onnx_invalid(node, "its '%s' is missing", name);
    return list.items[0];
}

struct value onnx_range(struct onnx_node *node)
{
    const struct value limit = onnx_input(node, 1);
    const double start = read_scalar(node, "start", 0), delta = read_scalar(node, "delta", 2);
    struct length *length =
        limit.sizes && tensor_elements(limit.tensor) == 1 ? value_as_length(node, limit, 0) : NULL;
    if (length && (start != 0 || delta != 1))
        refuse_length(node);
    const double count =
        length ? (double)length->most : ceil((read_scalar(node, "limit", 1) - start) / delta);
    if (!(count <= INT32_MAX))
        onnx_invalid(node, "from %g by %g it would have %g elements; the most is %d", start, delta,
                     count, INT32_MAX);
    const enum dtype dtype = limit.tensor->dtype,
                     wide = dtype_info(dtype)->size < 4 ? DTYPE_S32 : dtype;
    struct value places = value_places(node, wide, (int64_t)fmax(count, 0), 0, 1);
    places.length = length;
    places.axis = 0;
    places = value_cast(
        node, value_with(node, &op_add, value_with(node, &op_mul, places, delta), start), dtype);
    places.is_natural = start >= 0 && delta > 0;
    return places;
}

// The size that is left open takes what remains. It is the varying one unless another is.
static void settle_open_size(struct onnx_node *node, struct value x, struct target *target,
                             int open)
{
    struct shape *shape = &target->shape;
    shape->dims[open] = 1;
    const int64_t known = shape_elements(shape), elements = tensor_elements(x.tensor);
    if (known <= 0 || elements % known)
        onnx_invalid(node,
                     "the %" PRId64 " elements of shape %s cannot fill whole rows of %" PRId64,
                     elements, shape_text(value_shape(x)).text, known);
    shape->dims[open] = elements / known;
    if (target->axis == ANY_AXIS)
        target->axis = open;
}

struct value onnx_reshape(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    struct target target = read_target(node, 1);
    int open = ANY_AXIS;
    for (int axis = 0; axis < target.shape.rank; axis++) {
        int64_t *size = &target.shape.dims[axis];
        if (*size < 0 && (*size < -1 || open != ANY_AXIS))
            onnx_invalid(node, "its shape is %s; only one size may be negative, and it must be -1",
                         shape_text(&target.shape).text);
        open = *size < 0 ? axis : open;
        if (*size || axis >= value_rank(x) || onnx_int(node, "allowzero", 0))
            continue;
        *size = value_shape(x)->dims[axis];
        if (varies_along(x, axis))
            target.axis = axis;
    }
    // The most of an unrelated length says nothing about the other sizes.
    if (x.length && target.length &&
        (target.length->base ?: target.length) != (x.length->base ?: x.length)) {
        if (open != ANY_AXIS && target.length->most != x.length->most)
            refuse_length(node);
        open = open == ANY_AXIS ? target.axis : open;
    }
    if (open != ANY_AXIS)
        settle_open_size(node, x, &target, open);
    if (x.length ? target.axis == ANY_AXIS : target.length != NULL)
        refuse_length(node);
    return value_reshape_along(node, x, target.shape, target.axis);
}

struct value onnx_flatten(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const struct shape *shape = value_shape(x);
    const int64_t given = onnx_int(node, "axis", 1);
    const int axis = given == shape->rank ? shape->rank : onnx_axis(node, given, shape->rank);
    return value_reshape_along(
        node, x, SHAPE(shape_product(shape, 0, axis), shape_product(shape, axis, shape->rank)),
        x.axis >= axis);
}

struct value onnx_squeeze(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const struct numbers list = onnx_numbers(node, "axes", 1);
    unsigned axes = onnx_axes(node, list, value_rank(x));
    if (!list.count && x.length)
        refuse_length(node);
    for (int axis = 0; !list.count && axis < value_rank(x); axis++)
        axes |= (unsigned)(value_shape(x)->dims[axis] == 1) << axis;
    return value_squeeze(node, x, axes);
}

struct value onnx_unsqueeze(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const struct numbers list = onnx_numbers(node, "axes", 1);
    if (list.count > (size_t)(MAX_RANK - value_rank(x)))
        onnx_unsupported(node, "with more than %d axes", MAX_RANK);
    const unsigned axes = onnx_axes(node, list, value_rank(x) + (int)list.count);
    if ((size_t)__builtin_popcount(axes) != list.count)
        onnx_invalid(node, "it names an axis twice");
    return value_unsqueeze(node, x, axes);
}
