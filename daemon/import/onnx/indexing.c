// Operators whose indices are tensors.
#include <inttypes.h>

#include "daemon/import/onnx/translations.h"

struct value onnx_gather(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    return value_gather(node, x, onnx_input(node, 1),
                        onnx_axis(node, onnx_int(node, "axis", 0), value_rank(x)));
}

// Each index, together with its own place along the other axes, names an element of `data`. This
// gives that element's position among all.
static struct value flat_positions(struct onnx_node *node, struct value data, struct value indices,
                                   int axis)
{
    const int rank = value_rank(data);
    onnx_require_rank(node, indices, rank, rank);
    struct value others = value_scalar(node, DTYPE_S32, 0);
    for (int other = 0; other < rank; other++) {
        const int64_t size = value_shape(indices)->dims[other];
        if (other == axis || size == 1)
            continue;
        const struct value places = value_places(node, DTYPE_S32, size, other, rank);
        others =
            value_binary(node, &op_add, others,
                         value_with(node, &op_mul, places,
                                    (double)shape_product(value_shape(data), other + 1, rank)));
    }
    struct value own =
        value_natural_indices(node, value_cast(node, indices, DTYPE_S32), data, axis);
    own = value_with(node, &op_mul, own, (double)shape_product(value_shape(data), axis + 1, rank));
    struct value positions = value_binary(node, &op_add, value_of(own.tensor), others);
    positions.length = own.length;
    positions.axis = own.axis;
    return positions;
}

// Leftovers and all.
static struct value flat(struct onnx_node *node, struct value x)
{
    if (x.length)
        length_need_all(x.length);
    return value_reshape(node, value_of(x.tensor), SHAPE(tensor_elements(x.tensor)));
}

struct value onnx_gather_elements(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const int axis = onnx_axis(node, onnx_int(node, "axis", 0), value_rank(x));
    return value_gather(node, flat(node, x), flat_positions(node, x, onnx_input(node, 1), axis), 0);
}

struct value onnx_gather_nd(struct onnx_node *node)
{
    struct value x = onnx_input(node, 0), indices = onnx_input(node, 1);
    const int64_t batch_axes = onnx_int(node, "batch_dims", 0);
    const int rank = value_rank(indices);
    if (batch_axes < 0 || batch_axes >= rank)
        onnx_invalid(node,
                     "batch_dims is %" PRId64 "; it must be below the rank of the indices, %d",
                     batch_axes, rank);
    if (varies_along(indices, rank - 1) || (batch_axes && indices.length) ||
        (x.length && !(indices.is_natural && x.axis < value_shape(indices)->dims[rank - 1])))
        refuse_length(node);
    if (x.length)
        length_need_all(x.length);
    // Each batch axis becomes one more coordinate.
    struct shape column = *value_shape(indices);
    column.dims[rank - 1] = 1;
    for (int axis = (int)batch_axes - 1; axis >= 0; axis--) {
        const struct value places =
            value_places(node, indices.tensor->dtype, column.dims[axis], axis, rank);
        indices = value_concat(node, VALUES(value_expand(node, places, column), indices), rank - 1);
    }
    struct value result = value_raw_step(node, &op_gather_nd, NULL, NULL, VALUES(x, indices));
    result.length = indices.length;
    result.axis = indices.axis;
    return result;
}

// The indices are coordinates. Those past their length are made to name nothing.
static struct value scatter(struct onnx_node *node, struct value data, struct value indices,
                            struct value updates, bool adds)
{
    if (indices.length || updates.length) {
        if (!indices.length || !varies_along(updates, indices.axis) ||
            indices.axis == value_rank(indices) - 1)
            refuse_length(node);
        const struct cut shared = {0, length_shared(indices.length, updates.length)->most, 1};
        updates = value_slice(node, updates, indices.axis, shared);
        indices = value_masked(node, value_slice(node, indices, indices.axis, shared), INT32_MAX);
    }
    data = value_plain(node, data);
    updates = value_plain(node, updates);
    struct value result;
    if (adds) {
        Armcld__V1__ScatterParams *params = onnx_params(node, &op_scatter_nd);
        params->n_shape = (size_t)value_rank(data);
        params->shape = compose_ints(&node->composer, value_shape(data)->dims, params->n_shape);
        result = value_binary(
            node, &op_add, value_of(data.tensor),
            value_raw_step(node, &op_scatter_nd, params, NULL, VALUES(updates, indices)));
    } else {
        result =
            value_raw_step(node, &op_scatter_update, NULL, NULL, VALUES(data, indices, updates));
    }
    result.length = data.length;
    result.axis = data.axis;
    return result;
}

// Exporters expand a list of rows to an index for each element. This gives the list, as
// coordinates, or no tensor.
static struct value whole_rows(struct onnx_node *node, struct value data, struct value indices,
                               struct value updates)
{
    const struct node *tile = written_by(indices.tensor, &op_tile);
    const struct shape *shape = value_shape(indices);
    struct shape rows = *value_shape(data);
    rows.dims[0] = shape->dims[0];
    if (!tile || (indices.length && indices.axis) || (data.length && data.axis) ||
        !shape_equal(shape, &rows) || !shape_equal(shape, value_shape(updates)) ||
        tile->inputs[0]->shape.dims[0] != shape->dims[0] ||
        tensor_elements(tile->inputs[0]) != shape->dims[0])
        return (struct value){0};
    indices.tensor = compose_reshape(&node->composer, tile->inputs[0], SHAPE(shape->dims[0], 1));
    indices.sizes = NULL;
    return data.length ? value_natural_indices(node, indices, data, 0) : indices;
}

struct value onnx_scatter_elements(struct onnx_node *node)
{
    const bool adds = onnx_choice(node, "reduction", CHOICES("none", "add"));
    const struct value data = onnx_input(node, 0), indices = onnx_input(node, 1),
                       updates = onnx_input(node, 2);
    const int axis = onnx_axis(node, onnx_int(node, "axis", 0), value_rank(data));
    const struct value rows = axis ? (struct value){0} : whole_rows(node, data, indices, updates);
    if (rows.tensor)
        return scatter(node, data, rows, updates, adds);
    const struct value positions =
        value_unsqueeze(node, flat_positions(node, data, indices, axis), 1U << value_rank(data));
    struct value result = value_reshape(
        node, scatter(node, flat(node, data), positions, updates, adds), *value_shape(data));
    result.length = data.length;
    result.axis = data.axis;
    return result;
}

struct value onnx_scatter_nd(struct onnx_node *node)
{
    const bool adds = onnx_choice(node, "reduction", CHOICES("none", "add"));
    const struct value data = onnx_input(node, 0), indices = onnx_input(node, 1);
    if (data.length && !indices.is_natural)
        refuse_length(node);
    return scatter(node, data, indices, onnx_input(node, 2), adds);
}

struct value onnx_one_hot(struct onnx_node *node)
{
    const struct value pair = value_reshape(node, onnx_input(node, 2), SHAPE(2));
    struct value indices = value_cast(node, onnx_input(node, 0), DTYPE_S64);
    const int rank = value_rank(indices) + 1,
              axis = onnx_axis(node, onnx_int(node, "axis", -1), rank);
    indices = value_unsqueeze(node, indices, 1U << axis);
    const struct value places = value_places(
        node, DTYPE_S64, max64(number_at(onnx_numbers(node, "depth", 1), 0, 0), 0), axis, rank);
    const struct value hits =
        value_binary(node, &op_equal, value_natural_indices(node, indices, places, axis), places);
    const struct value off = value_slice(node, pair, 0, (struct cut){0, 1, 1});
    return value_select(node, hits, value_slice(node, pair, 0, (struct cut){1, 1, 1}), off);
}
