#include <math.h>

#include "daemon/import/onnx/steps.h"
#include "daemon/ops/tensor/elementwise.h"
#include "daemon/passes/fold.h"

enum { MAX_SLICED_RANK = 4 };

// The same value in another tensor, whose elements are in the same order.
static struct value held_by(struct value x, struct tensor *tensor)
{
    if (x.tensor->folded)
        tensor->folded = x.tensor->folded;
    x.tensor = tensor;
    return x;
}

static int fitting_axis(struct value x, const struct shape *shape)
{
    const int64_t outer = shape_product(value_shape(x), 0, x.axis);
    int found = ANY_AXIS;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape_product(shape, 0, axis) == outer && (found == ANY_AXIS || shape->dims[axis] != 1))
            found = axis;
    return found;
}

struct value value_reshape_along(struct onnx_node *node, struct value x, struct shape shape,
                                 int axis)
{
    if (x.length && axis == ANY_AXIS)
        axis = fitting_axis(x, &shape);
    if (x.length && (axis == ANY_AXIS ||
                     shape_product(&shape, 0, axis) != shape_product(value_shape(x), 0, x.axis)))
        refuse_length(node);
    x = held_by(x, compose_reshape(&node->composer, x.tensor, shape));
    if (x.length) {
        x.length = x.length->most ? length_scaled(node, x.length, shape.dims[axis]) : NULL;
        x.axis = axis;
    }
    return x;
}

static void require_room(struct onnx_node *node, int rank)
{
    if (rank > MAX_RANK)
        onnx_unsupported(node, "with more than %d axes", MAX_RANK);
}

struct value value_unsqueeze(struct onnx_node *node, struct value x, unsigned axes)
{
    struct shape shape = {.rank = value_rank(x) + __builtin_popcount(axes)};
    int varying = ANY_AXIS;
    require_room(node, shape.rank);
    for (int axis = 0, own = 0; axis < shape.rank; axis++) {
        if (!(axes >> axis & 1) && own == x.axis)
            varying = axis;
        shape.dims[axis] = axes >> axis & 1 ? 1 : value_shape(x)->dims[own++];
    }
    return value_reshape_along(node, x, shape, varying);
}

// A valid run makes a length 1 if its axis goes.
struct value value_squeeze(struct onnx_node *node, struct value x, unsigned axes)
{
    if (x.length && axes >> x.axis & 1) {
        x = value_slice(node, x, x.axis, (struct cut){0, min64(x.length->most, 1), 1});
        x.length = NULL;
    }
    struct shape shape = {0};
    for (int axis = 0; axis < value_rank(x); axis++)
        if (!(axes >> axis & 1))
            shape.dims[shape.rank++] = value_shape(x)->dims[axis];
    return value_reshape_along(
        node, x, shape, x.length ? __builtin_popcount(~axes & ((1U << x.axis) - 1)) : ANY_AXIS);
}

struct value value_along(struct onnx_node *node, struct value list, int axis, int rank)
{
    struct shape shape = {rank, {1, 1, 1, 1, 1, 1}};
    shape.dims[axis] = tensor_elements(list.tensor);
    return value_reshape_along(node, list, shape, axis);
}

struct value value_transpose(struct onnx_node *node, struct value x, struct permutation order)
{
    x.tensor = compose_transpose(&node->composer, x.tensor, order);
    x.axis = x.length ? permutation_inverse(order, value_rank(x)).axes[x.axis] : 0;
    x.sizes = value_rank(x) > 1 ? NULL : x.sizes;
    return x;
}

struct value value_move_axis(struct onnx_node *node, struct value x, int from, int to)
{
    struct permutation order = {0};
    for (int axis = 0, own = 0; axis < value_rank(x); axis++) {
        own += own == from;
        order.axes[axis] = axis == to ? from : own++;
    }
    return value_transpose(node, x, order);
}

static struct value slice_at_once(struct onnx_node *node, struct value x, const struct cuts *cuts)
{
    Armcld__V1__SliceParams *params = onnx_params(node, &op_strided_slice);
    const int rank = value_rank(x);
    params->n_begin = params->n_end = params->n_strides = (size_t)rank;
    params->begin = onnx_alloc(node, 3L * rank, sizeof(int64_t));
    params->end = params->begin + rank;
    params->strides = params->end + rank;
    for (int axis = 0; axis < rank; axis++) {
        const struct cut cut = cuts->axes >> axis & 1
                                   ? cuts->along[axis]
                                   : (struct cut){0, value_shape(x)->dims[axis], 1};
        const int64_t end = cut.first + cut.count * cut.step;
        params->begin[axis] = cut.count ? cut.first : 0;
        params->end[axis] = !cut.count ? 0 : end < 0 ? INT32_MIN : end;
        params->strides[axis] = cut.step;
    }
    return value_raw_step(node, &op_strided_slice, params, NULL, VALUES(x));
}

static struct value slice_axis_by_axis(struct onnx_node *node, struct value x,
                                       const struct cuts *cuts)
{
    x.length = NULL;
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (!(cuts->axes >> axis & 1))
            continue;
        struct shape shape = *value_shape(x);
        x = value_reshape(node, x,
                          SHAPE(shape_product(&shape, 0, axis), shape.dims[axis],
                                shape_product(&shape, axis + 1, shape.rank)));
        shape.dims[axis] = cuts->along[axis].count;
        x = value_reshape(
            node, slice_at_once(node, x, &(struct cuts){1U << 1, {[1] = cuts->along[axis]}}),
            shape);
    }
    return x;
}

static struct length *length_after(struct onnx_node *node, struct length *length, struct cut cut)
{
    if (cut.step != 1)
        refuse_length(node);
    length = length_cut(node, length, cut.first + cut.count);
    if (!cut.first)
        return length;
    const struct value rest =
        value_with(node, &op_sub, value_of(length_count(node, length)), (double)cut.first);
    return length_new(node, value_with(node, &op_maximum, rest, 0).tensor, cut.count);
}

struct value value_slices(struct onnx_node *node, struct value x, struct cuts cuts)
{
    for (int axis = 0; axis < value_rank(x); axis++)
        if (cuts.along[axis].step == 1 && cuts.along[axis].count == value_shape(x)->dims[axis])
            cuts.axes &= ~(1U << axis);
    if (!cuts.axes)
        return x;
    struct value result =
        (value_rank(x) <= MAX_SLICED_RANK ? slice_at_once : slice_axis_by_axis)(node, x, &cuts);
    result.length = x.length && cuts.axes >> x.axis & 1
                        ? length_after(node, x.length, cuts.along[x.axis])
                        : x.length;
    result.axis = x.axis;
    result.is_natural = x.is_natural;
    return result;
}

struct value value_slice(struct onnx_node *node, struct value x, int axis, struct cut cut)
{
    struct cuts cuts = {.axes = 1U << axis};
    cuts.along[axis] = cut;
    return value_slices(node, x, cuts);
}

static struct value join_buffers(struct onnx_node *node, struct values parts, int axis)
{
    Armcld__V1__ConcatenationParams *params = onnx_params(node, &op_concatenation);
    SET(*params, axis, axis);
    return value_raw_step(node, &op_concatenation, params, NULL, parts);
}

// Along a varying axis. The second part moves up to where the first really ends.
static struct value join_lists(struct onnx_node *node, struct value a, struct value b, int axis)
{
    if ((a.length && a.axis != axis) || (b.length && b.axis != axis))
        refuse_length(node);
    struct value joined = join_buffers(node, VALUES(a, b), axis);
    const int64_t most = value_shape(joined)->dims[axis];
    const struct value first = value_cast(node, value_size(node, a, axis), DTYPE_S32);
    if (a.length) {
        const struct value places = value_places(node, DTYPE_S32, most, 0, 1);
        const struct value later = value_with(
            node, &op_add, value_binary(node, &op_sub, places, first), (double)a.length->most);
        joined = value_gather(
            node, joined,
            value_select(node, value_binary(node, &op_less, places, first), places, later), axis);
    }
    const struct value second = value_cast(node, value_size(node, b, axis), DTYPE_S32);
    if (a.length || b.length)
        joined.length = length_new(node, value_binary(node, &op_add, first, second).tensor, most);
    joined.axis = axis;
    return joined;
}

static struct value join_beside(struct onnx_node *node, struct value *parts, size_t count, int axis)
{
    struct value varying = {0};
    for (size_t i = 0; i < count; i++) {
        if (parts[i].length)
            varying = (struct value){
                .length = length_shared(varying.length ?: parts[i].length, parts[i].length),
                .axis = parts[i].axis};
    }
    for (size_t i = 0; varying.length && i < count; i++) {
        if (!varies_along(parts[i], varying.axis))
            refuse_length(node);
        parts[i] =
            value_slice(node, parts[i], varying.axis, (struct cut){0, varying.length->most, 1});
    }
    struct value joined = join_buffers(node, (struct values){parts, count}, axis);
    joined.length = varying.length;
    joined.axis = varying.axis;
    return joined;
}

struct value value_concat(struct onnx_node *node, struct values given, int axis)
{
    struct value *parts = onnx_alloc(node, (int64_t)given.count, sizeof(*parts));
    size_t count = 0;
    bool are_alike = true, joins_lists = false;
    for (const struct value *part = given.items; part < given.items + given.count; part++) {
        onnx_require_rank(node, *part, value_rank(given.items[0]), value_rank(given.items[0]));
        are_alike &= same_encoding(part->tensor, given.items[0].tensor);
        joins_lists |= varies_along(*part, axis);
        if (value_shape(*part)->dims[axis])
            parts[count++] = *part;
    }
    if (count <= 1)
        return count ? parts[0] : given.items[0];
    for (size_t i = 0; !are_alike && i < count; i++)
        parts[i] = value_plain(node, parts[i]);
    if (!joins_lists)
        return join_beside(node, parts, count, axis);
    for (size_t i = 1; i < count; i++)
        parts[0] = join_lists(node, parts[0], parts[i], axis);
    return parts[0];
}

struct value value_pad(struct onnx_node *node, struct value x, const int64_t *padding,
                       struct value fill)
{
    Armcld__V1__PadParams *params = onnx_params(node, &op_pad);
    params->n_padding = 2 * (size_t)value_rank(x);
    params->padding = compose_ints(&node->composer, padding, params->n_padding);
    unsigned padded = 0;
    for (size_t i = 0; i < params->n_padding; i++)
        padded |= (unsigned)(padding[i] != 0) << i / 2;
    if (!padded)
        return x;
    // Padding holds the zero point unless a value is given, and a convolution can take that on.
    const bool is_read = fill.tensor && tensor_elements(fill.tensor) == 1 &&
                         (fill.tensor->data || fill.tensor->folded);
    if (is_read ? known_value(fill.tensor, 0) == x.tensor->zero_point
                : !fill.tensor && !x.tensor->zero_point)
        return value_step(node, &op_pad, params, NULL, ~padded, VALUES(x));
    x = value_plain(node, x);
    return value_step(node, &op_pad, params, NULL, ~padded,
                      VALUES(x, fill.tensor ? value_plain(node, fill) : fill));
}

struct value value_tile(struct onnx_node *node, struct value x, const int64_t *multiples)
{
    unsigned repeated = 0;
    for (int axis = 0; axis < value_rank(x); axis++)
        repeated |= (unsigned)(multiples[axis] != 1) << axis;
    if (!repeated)
        return x;
    Armcld__V1__TileParams *params = onnx_params(node, &op_tile);
    params->n_multiples = (size_t)value_rank(x);
    params->multiples = compose_ints(&node->composer, multiples, params->n_multiples);
    struct value result = value_step(node, &op_tile, params, NULL, ~repeated, VALUES(x));
    result.is_natural = x.is_natural;
    return result;
}

struct value value_expand(struct onnx_node *node, struct value x, struct shape shape)
{
    if (!broadcast_shapes(value_shape(x), &shape, &shape))
        onnx_invalid(node, "shape %s cannot be expanded to %s", shape_text(value_shape(x)).text,
                     shape_text(&shape).text);
    x = value_unsqueeze(node, x, (1U << (shape.rank - value_rank(x))) - 1);
    int64_t multiples[MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        multiples[axis] = value_shape(x)->dims[axis] == 1 ? shape.dims[axis] : 1;
    return value_tile(node, x, multiples);
}

struct value value_natural_indices(struct onnx_node *node, struct value indices, struct value data,
                                   int axis)
{
    if (varies_along(data, axis))
        length_need_all(data.length);
    if (indices.is_natural)
        return indices;
    const struct value size = value_cast(node, value_size(node, data, axis), indices.tensor->dtype);
    return value_select(node, value_with(node, &op_less, indices, 0),
                        value_binary(node, &op_add, indices, size), indices);
}

static bool picks_all_in_order(struct value indices, int64_t size)
{
    bool does = !indices.length && value_rank(indices) <= 1 &&
                tensor_elements(indices.tensor) == size && tensor_is_known(indices.tensor);
    for (int64_t i = 0; does && i < size; i++)
        does = known_value(indices.tensor, i) == (double)i;
    return does;
}

// -1 unless the indices are one constant within the size.
static int64_t lone_place(struct value indices, int64_t size)
{
    if (indices.length || value_rank(indices) > 1 || tensor_elements(indices.tensor) != 1 ||
        !tensor_is_known(indices.tensor))
        return -1;
    const double index = known_value(indices.tensor, 0);
    if (index < (double)-size || index >= (double)size)
        return -1;
    return (int64_t)index + (index < 0 ? size : 0);
}

struct value value_gather(struct onnx_node *node, struct value x, struct value indices, int axis)
{
    require_room(node, value_rank(x) - 1 + value_rank(indices));
    if (!dtype_in(indices.tensor->dtype, DTYPES_WIDE))
        onnx_invalid(node, "its indices are %s; they must be 32-bit or 64-bit integers",
                     dtype_info(indices.tensor->dtype)->name);
    if (!varies_along(x, axis) && picks_all_in_order(indices, value_shape(x)->dims[axis]))
        return value_rank(indices) ? x : value_squeeze(node, x, 1U << axis);
    // Readers can take a slice where it lies.
    const int64_t place =
        varies_along(x, axis) ? -1 : lone_place(indices, value_shape(x)->dims[axis]);
    if (place >= 0 && !tensor_is_known(x.tensor)) {
        x = value_slice(node, x, axis, (struct cut){place, .step = 1, .count = 1});
        return value_rank(indices) ? x : value_squeeze(node, x, 1U << axis);
    }
    if (varies_along(x, axis))
        indices = value_natural_indices(node, indices, x, axis);
    else if (x.length && indices.length)
        refuse_length(node);
    Armcld__V1__GatherParams *params = onnx_params(node, &op_gather);
    SET(*params, axis, axis);
    struct value result = value_raw_step(node, &op_gather, params, NULL, VALUES(x, indices));
    result.length = indices.length ?: varies_along(x, axis) ? NULL : x.length;
    result.axis =
        indices.length ? axis + indices.axis : x.axis + (x.axis > axis) * (value_rank(indices) - 1);
    result.is_natural = x.is_natural;
    return result;
}

static struct value reduce_axes(struct onnx_node *node, const struct op *op, struct value x,
                                unsigned axes, bool keeps_axes)
{
    Armcld__V1__MeanParams *params = onnx_params(node, op);
    params->axes = onnx_alloc(node, MAX_RANK, sizeof(int32_t));
    SET(*params, keep_dims, keeps_axes);
    for (int axis = 0; axis < value_rank(x); axis++)
        if (axes >> axis & 1)
            params->axes[params->n_axes++] = axis;
    struct value result = value_step(node, op, params, NULL, ~axes, VALUES(x));
    if (x.length && !keeps_axes)
        result.axis -= __builtin_popcount(axes & ((1U << x.axis) - 1));
    return result;
}

struct value value_reduce(struct onnx_node *node, const struct op *op, struct value x,
                          unsigned axes, bool keeps_axes)
{
    if (!x.length || !(axes >> x.axis & 1))
        return axes ? reduce_axes(node, op, x, axes, keeps_axes) : x;
    const double neutral = op == &op_reduce_max    ? -INFINITY
                           : op == &op_reduce_min  ? INFINITY
                           : op == &op_reduce_prod ? 1
                                                   : 0;
    const struct value total = reduce_axes(node, op == &op_mean ? &op_sum : op,
                                           value_masked(node, x, neutral), axes, keeps_axes);
    if (op != &op_mean)
        return total;
    struct length *terms = length_scaled(
        node, x.length, tensor_elements(x.tensor) / max64(tensor_elements(total.tensor), 1));
    return value_binary(node, &op_div, total,
                        value_cast(node, value_of(length_count(node, terms)), x.tensor->dtype));
}
