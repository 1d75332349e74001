#include "daemon/import/tflite/slice.h"

#include "daemon/import/tflite/arrange.h"

enum { MAX_SLICE_RANK = 4 };

// With one entry for each axis of the input.
struct slice {
    size_t rank;
    int64_t begin[MAX_RANK], end[MAX_RANK], strides[MAX_RANK];
    uint32_t begin_mask, end_mask, shrink_mask;
};

static void slice_append(struct slice *slice, const struct slice *from, size_t axis)
{
    size_t next = slice->rank++;
    slice->begin[next] = from->begin[axis];
    slice->end[next] = from->end[axis];
    slice->strides[next] = from->strides[axis];
    slice->begin_mask |= (from->begin_mask >> axis & 1) << next;
    slice->end_mask |= (from->end_mask >> axis & 1) << next;
    slice->shrink_mask |= (from->shrink_mask >> axis & 1) << next;
}

static const struct slice whole_axis = {.rank = 1, .strides = {1}, .begin_mask = 1, .end_mask = 1};

static void add_slice(struct operation *operation, const struct slice *slice,
                      struct model_tensor *input, struct model_tensor *output)
{
    Armcld__V1__SliceParams *params = new_params_of(operation, &op_strided_slice);
    params->n_begin = params->n_end = params->n_strides = slice->rank;
    params->begin = copy_int64(operation->importer, slice->begin, slice->rank);
    params->end = copy_int64(operation->importer, slice->end, slice->rank);
    params->strides = copy_int64(operation->importer, slice->strides, slice->rank);
    SET(*params, begin_mask, slice->begin_mask);
    SET(*params, end_mask, slice->end_mask);
    SET(*params, shrink_axis_mask, slice->shrink_mask);
    add_step(operation, &op_strided_slice, params, input, output);
}

static bool takes_whole_axis(const struct slice *slice, size_t axis, int64_t size)
{
    int64_t begin = slice->begin[axis];
    return slice->strides[axis] == 1 && !(slice->shrink_mask >> axis & 1) &&
           ((slice->begin_mask >> axis & 1) || begin == 0 || begin <= -size) &&
           ((slice->end_mask >> axis & 1) || slice->end[axis] >= size);
}

// For ranks that the operator does not take: each axis, one after another, is the middle one of
// three. Leaves the true shape of the result in `shape`.
static struct model_tensor *slice_axis_by_axis(struct operation *operation,
                                               const struct slice *slice, struct shape *shape)
{
    const struct model_tensor *output = operation->outputs[0];
    struct model_tensor *current = operation->inputs[0];
    const struct shape whole = *shape_of(current);
    *shape = (struct shape){0};
    for (int axis = 0; axis < (int)slice->rank; axis++) {
        int64_t size = whole.dims[axis];
        if (!takes_whole_axis(slice, axis, size)) {
            struct model_tensor *folded = intermediate_tensor(operation->importer, output, output);
            add_reshape(
                operation, current, folded,
                SHAPE(shape_elements(shape), size, shape_product(&whole, axis + 1, whole.rank)));
            struct slice middle = whole_axis;
            slice_append(&middle, slice, axis);
            slice_append(&middle, &whole_axis, 0);
            current = intermediate_tensor(operation->importer, output, output);
            add_slice(operation, &middle, folded, current);
            size = shape_of(current)->dims[1];
        }
        if (!(slice->shrink_mask >> axis & 1))
            shape->dims[shape->rank++] = size;
    }
    return current;
}

// False if the result would have too many dimensions. `unnamed` is how many an ellipsis stands for.
static bool insert_new_axes(struct shape *shape, const struct slice *entries, size_t unnamed,
                            uint32_t ellipsis_mask, uint32_t new_axis_mask)
{
    size_t place = 0;
    for (size_t i = 0; i < entries->rank; i++) {
        if (ellipsis_mask >> i & 1) {
            place += unnamed;
            unnamed = 0;
        } else if (new_axis_mask >> i & 1) {
            if (shape->rank == MAX_RANK)
                return false;
            size_t axis = (size_t)shape->rank++;
            for (; axis > place; axis--)
                shape->dims[axis] = shape->dims[axis - 1];
            shape->dims[axis] = 1;
            place++;
        } else {
            place += !(entries->shrink_mask >> i & 1);
        }
    }
    return true;
}

static size_t unnamed_axes(const struct slice *entries, size_t rank, uint32_t unnamed_mask)
{
    size_t named = 0;
    for (size_t i = 0; i < entries->rank; i++)
        named += !(unnamed_mask >> i & 1);
    return rank > named ? rank - named : 0;
}

// The file's entries may be fewer than the axes, stand for several (an ellipsis), or for none (a
// new axis).
static struct slice expand_slice(const struct slice *entries, size_t unnamed,
                                 uint32_t ellipsis_mask, uint32_t new_axis_mask)
{
    struct slice slice = {0};
    for (size_t i = 0; i <= entries->rank; i++) {
        if (i == entries->rank || (ellipsis_mask >> i & 1))
            for (; unnamed > 0; unnamed--)
                slice_append(&slice, &whole_axis, 0);
        else if (!(new_axis_mask >> i & 1))
            slice_append(&slice, entries, i);
    }
    return slice;
}

// With the option `offset`, each end counts from its begin.
static void resolve_offsets(struct slice *slice, const int64_t *dims)
{
    for (size_t axis = 0; axis < slice->rank; axis++) {
        int64_t size = dims[axis];
        bool forward = slice->strides[axis] > 0;
        int64_t begin = slice->begin[axis] + (slice->begin[axis] < 0 ? size : 0);
        if (slice->begin_mask >> axis & 1)
            begin = forward ? 0 : size;
        begin = forward ? clamp64(begin, 0, size) : clamp64(begin, -1, size - 1);
        slice->end[axis] = begin + clamp64(slice->end[axis], INT32_MIN, INT32_MAX);
    }
}

void translate_strided_slice(struct operation *operation)
{
    struct table options = operation->options;
    struct slice entries = {
        .begin_mask = (uint32_t)table_int(options, 0),
        .end_mask = (uint32_t)table_int(options, 1),
        .shrink_mask = (uint32_t)table_int(options, 4),
    };
    size_t end_count;
    size_t stride_count;
    if (!read_parameter(operation, 1, MAX_RANK, entries.begin, &entries.rank) ||
        !read_parameter(operation, 2, MAX_RANK, entries.end, &end_count) ||
        !read_parameter(operation, 3, MAX_RANK, entries.strides, &stride_count))
        return;
    if (end_count != entries.rank || stride_count != entries.rank)
        reader_damaged(options.reader, operation->table.position,
                       "it has %zu begins, %zu ends and %zu strides", entries.rank, end_count,
                       stride_count);

    adopt_output_encoding(operation);
    struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    const uint32_t ellipsis_mask = (uint32_t)table_int(options, 2);
    const uint32_t new_axis_mask = (uint32_t)table_int(options, 3) & ((1U << entries.rank) - 1);
    // The bounds were written for the model's own batch size.
    struct shape shape = *shape_of(input);
    if (input->is_batched && input->built)
        shape.dims[0] =
            shape.dims[0] / operation->importer->batch * operation->importer->model_batch;
    const size_t unnamed =
        unnamed_axes(&entries, (size_t)shape.rank, ellipsis_mask | new_axis_mask);
    struct slice slice = expand_slice(&entries, unnamed, ellipsis_mask, new_axis_mask);
    if (table_byte(options, 5))
        resolve_offsets(&slice, shape.dims);
    if (output->is_batched) {
        if (!takes_whole_axis(&slice, 0, shape.dims[0]) || (new_axis_mask & 1))
            require_batch_untouched(operation, 0);
        slice.begin_mask |= 1;
        slice.end_mask |= 1;
    }

    struct model_tensor *sliced;
    if (slice.rank > MAX_SLICE_RANK || slice.rank == 0) {
        sliced = slice_axis_by_axis(operation, &slice, &shape);
    } else {
        sliced = new_axis_mask ? intermediate_tensor(operation->importer, output, output) : output;
        add_slice(operation, &slice, input, sliced);
        shape = *shape_of(sliced);
    }
    if (sliced == output || !import_is_building(operation->importer))
        return;
    if (insert_new_axes(&shape, &entries, unnamed, ellipsis_mask, new_axis_mask))
        add_reshape(operation, sliced, output, shape);
    else
        import_unsupported(operation->importer, "STRIDED_SLICE with more than %d dimensions",
                           MAX_RANK);
}
