// The operators that take parts of a tensor, or turn it round. All become strided slices.
#include "daemon/import/tflite/translations.h"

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
    struct model_tensor *current = operation->inputs[0];
    const struct shape whole = *shape_of(current);
    *shape = (struct shape){0};
    for (int axis = 0; axis < (int)slice->rank; axis++) {
        int64_t size = whole.dims[axis];
        if (!takes_whole_axis(slice, axis, size)) {
            struct model_tensor *folded = reshaped(
                operation, current,
                SHAPE(shape_elements(shape), size, shape_product(&whole, axis + 1, whole.rank)));
            struct slice middle = whole_axis;
            slice_append(&middle, slice, axis);
            slice_append(&middle, &whole_axis, 0);
            current = like(operation, folded);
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

// Of the operation's first input.
static void add_any_slice(struct operation *operation, const struct slice *slice,
                          struct model_tensor *output)
{
    struct shape shape;
    if (slice->rank && slice->rank <= MAX_SLICE_RANK) {
        add_slice(operation, slice, operation->inputs[0], output);
    } else {
        struct model_tensor *sliced = slice_axis_by_axis(operation, slice, &shape);
        add_reshape(operation, sliced, output, shape);
    }
}

// Bounds were written for the model's own batch size.
static struct shape stored_shape(const struct operation *operation)
{
    const struct model_tensor *input = operation->inputs[0];
    struct shape shape = *shape_of(input);
    if (input->is_batched && input->built)
        shape.dims[0] =
            shape.dims[0] / operation->importer->batch * operation->importer->model_batch;
    return shape;
}

static void keep_batch(struct operation *operation, struct slice *slice)
{
    if (!operation->outputs[0]->is_batched)
        return;
    if (!takes_whole_axis(slice, 0, stored_shape(operation).dims[0]))
        refuse_batch(operation);
    slice->begin_mask |= 1;
    slice->end_mask |= 1;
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

    adopt_output_encoding(operation, 1);
    struct model_tensor *output = operation->outputs[0];
    const uint32_t ellipsis_mask = (uint32_t)table_int(options, 2);
    const uint32_t new_axis_mask = (uint32_t)table_int(options, 3) & ((1U << entries.rank) - 1);
    struct shape shape = stored_shape(operation);
    const size_t unnamed =
        unnamed_axes(&entries, (size_t)shape.rank, ellipsis_mask | new_axis_mask);
    struct slice slice = expand_slice(&entries, unnamed, ellipsis_mask, new_axis_mask);
    if (table_byte(options, 5))
        resolve_offsets(&slice, shape.dims);
    keep_batch(operation, &slice);
    if (new_axis_mask & 1)
        require_batch_untouched(operation, 0);

    struct model_tensor *sliced = new_axis_mask ? like(operation, output) : output;
    add_any_slice(operation, &slice, sliced);
    if (sliced == output || !import_is_building(operation->importer))
        return;
    shape = *shape_of(sliced);
    if (insert_new_axes(&shape, &entries, unnamed, ellipsis_mask, new_axis_mask))
        add_reshape(operation, sliced, output, shape);
    else
        import_unsupported(operation->importer, "STRIDED_SLICE with more than %d dimensions",
                           MAX_RANK);
}

static struct slice whole_input(const struct operation *operation)
{
    struct slice slice = {0};
    while ((int)slice.rank < shape_of(operation->inputs[0])->rank)
        slice_append(&slice, &whole_axis, 0);
    return slice;
}

static void set_bounds(struct slice *slice, int axis, int64_t begin, int64_t size)
{
    slice->begin[axis] = begin;
    slice->end[axis] = begin + size;
    slice->begin_mask &= ~(1U << axis);
    slice->end_mask &= ~(1U << axis);
}

void translate_slice(struct operation *operation)
{
    int64_t begin[MAX_RANK], size[MAX_RANK];
    size_t count;
    if (!read_parameter(operation, 1, MAX_RANK, begin, &count) ||
        !read_exactly(operation, 2, count, size))
        return;
    const struct shape shape = stored_shape(operation);
    if ((int)count != shape.rank) {
        refuse_operation(operation, STATUS_PARAM,
                         "it has %zu begins; its input has shape %s, and needs one for each axis",
                         count, shape_text(&shape).text);
        return;
    }
    struct slice slice = whole_input(operation);
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t length = size[axis] == -1 ? shape.dims[axis] - begin[axis] : size[axis];
        if (begin[axis] < 0 || length < 0 || begin[axis] + length > shape.dims[axis])
            refuse_operation(operation, STATUS_PARAM,
                             "it takes %" PRId64 " elements from %" PRId64
                             " along axis %d; they must lie within %s",
                             size[axis], begin[axis], axis, shape_text(&shape).text);
        set_bounds(&slice, axis, begin[axis], length);
    }
    keep_batch(operation, &slice);
    adopt_output_encoding(operation, 1);
    add_any_slice(operation, &slice, operation->outputs[0]);
}

void translate_reverse(struct operation *operation)
{
    int64_t axes[MAX_RANK];
    size_t count;
    if (!read_parameter(operation, 1, MAX_RANK, axes, &count))
        return;
    struct slice slice = whole_input(operation);
    for (size_t i = 0; i < count; i++) {
        int axis;
        if (!resolve_axis(operation, axes[i], (int)slice.rank, &axis))
            return;
        slice.strides[axis] = -1;
    }
    adopt_output_encoding(operation, 1);
    add_any_slice(operation, &slice, operation->outputs[0]);
}

// What a size of -1 stands for, or without `sizes` each part's. Negative if they do not add up.
static int64_t remaining_size(const struct tensor *sizes, int64_t parts, int64_t whole)
{
    if (!sizes)
        return whole % parts ? -1 : whole / parts;
    if (tensor_elements(sizes) != parts)
        return -1;
    int64_t open = 0;
    for (int64_t i = 0; i < parts && whole >= 0; i++) {
        const int64_t size = known_integer(sizes, i);
        open += size == -1 ? 1 : size < 0 ? 2 : 0;
        whole -= max64(size, 0);
    }
    return open == 1 || (open == 0 && whole == 0) ? whole : -1;
}

static void add_parts(struct operation *operation, int64_t given_axis, const struct tensor *sizes,
                      bool drops_axis)
{
    struct model_tensor *input = operation->inputs[0];
    const struct shape shape = *shape_of(input);
    int axis;
    if (!resolve_axis(operation, given_axis, shape.rank, &axis))
        return;
    const int64_t rest = remaining_size(sizes, (int64_t)operation->output_count, shape.dims[axis]);
    if (rest < 0 || (drops_axis && rest != 1))
        refuse_operation(
            operation, STATUS_INPUT_SHAPE,
            "tensor '%s' has shape %s; the sizes of its %zu parts must add up to that of axis %d",
            input->description.name, shape_text(&shape).text, operation->output_count, axis);
    int64_t begin = 0;
    for (size_t i = 0; i < operation->output_count && import_is_building(operation->importer);
         i++) {
        struct operation part = *operation;
        part.inputs = (struct model_tensor *[]){input};
        part.outputs = &operation->outputs[i];
        const int64_t size = sizes && known_integer(sizes, (int64_t)i) >= 0
                                 ? known_integer(sizes, (int64_t)i)
                                 : rest;
        struct slice slice = whole_input(operation);
        set_bounds(&slice, axis, begin, size);
        slice.shrink_mask = (uint32_t)drops_axis << axis;
        begin += size;
        adopt_output_encoding(&part, 1);
        add_any_slice(&part, &slice, part.outputs[0]);
    }
}

void translate_split(struct operation *operation)
{
    int64_t axis;
    if (!read_exactly(operation, 0, 1, &axis))
        return;
    operation->inputs[0] = operation->inputs[1];
    add_parts(operation, axis, NULL, false);
}

void translate_split_v(struct operation *operation)
{
    const struct tensor *sizes = read_known(operation, 1);
    int64_t axis;
    if (sizes && read_exactly(operation, 2, 1, &axis))
        add_parts(operation, axis, sizes, false);
}

void translate_unpack(struct operation *operation)
{
    add_parts(operation, table_int(operation->options, 1), NULL, true);
}
