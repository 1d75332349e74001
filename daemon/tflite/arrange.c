// Translates the operators that rearrange elements.
#include <string.h>

#include "daemon/tflite/importer.h"

enum { MAX_SLICE_RANK = 4 };

static void add_reshape_to(struct operation *operation, struct model_tensor *input,
                           struct model_tensor *output, const int64_t *dims, size_t rank)
{
    Armcld__V1__ReshapeParams *params = add_step(operation, "reshape", input, output);
    params->n_shape = rank;
    params->shape = copy_int64(operation->importer, dims, rank);
}

// The first dimension grows with the batch, unless it is the one that is left open.
static void scale_by_batch(struct operation *operation, int64_t *dims, size_t rank)
{
    const struct importer *importer = operation->importer;
    if (rank == 0 || (dims[0] > 0 && dims[0] % importer->model_batch != 0))
        require_batch_untouched(operation, 0);
    else if (dims[0] > 0)
        dims[0] = size_multiply(dims[0] / importer->model_batch, importer->batch);
}

void add_reshape(struct operation *operation, struct model_tensor *input,
                 struct model_tensor *output)
{
    int64_t dims[MODEL_MAX_RANK];
    memcpy(dims, output->dims, sizeof(dims));
    // Where the first dimension is open, the file stores 1, whatever its size.
    bool is_empty = false;
    for (size_t i = 0; i < output->rank; i++)
        is_empty = is_empty || dims[i] == 0;
    if (!is_empty)
        dims[0] = -1;
    add_reshape_to(operation, input, output, dims, output->rank);
}

void adopt_output_encoding(struct operation *operation)
{
    struct model_tensor *source = operation->inputs[0];
    const Armcld__V1__Tensor *from = &source->message;
    const Armcld__V1__Tensor *to = &operation->outputs[0]->message;
    if (source->type != operation->outputs[0]->type || from->n_scale > 1 || to->n_scale > 1)
        return;
    if (from->n_scale == to->n_scale && from->zero_point == to->zero_point &&
        (!to->n_scale || from->scale[0] == to->scale[0]))
        return;
    operation->inputs[0] = intermediate_tensor(operation->importer, source, operation->outputs[0]);
    add_reshape(operation, source, operation->inputs[0]);
}

// The shape is the second input if that is a vector of integers, and else an option.
void translate_reshape(struct operation *operation)
{
    const struct model_tensor *shape = operation->input_count > 1 ? operation->inputs[1] : NULL;
    int64_t dims[MODEL_MAX_RANK];
    size_t rank;
    if (shape && shape->rank == 1 && (shape->type == TYPE_INT32 || shape->type == TYPE_INT64)) {
        if (!read_parameter(operation, 1, MODEL_MAX_RANK, dims, &rank))
            return;
    } else {
        struct vector option = table_vector(operation->options, 0, 4);
        if (option.count > MODEL_MAX_RANK) {
            import_unsupported(operation->importer, "RESHAPE with more than %d dimensions",
                               MODEL_MAX_RANK);
            return;
        }
        rank = option.count;
        for (size_t i = 0; i < rank; i++)
            dims[i] = vector_integer(option, i);
        if (rank == 1 && dims[0] == 0) // how old files write a scalar's shape
            rank = 0;
    }
    if (operation->outputs[0]->is_batched)
        scale_by_batch(operation, dims, rank);
    add_reshape_to(operation, operation->inputs[0], operation->outputs[0], dims, rank);
}

void translate_squeeze(struct operation *operation)
{
    struct vector axes = table_vector(operation->options, 0, 4);
    adopt_output_encoding(operation);
    Armcld__V1__SqueezeParams *params = add_node(operation, NULL);
    params->n_axes = axes.count;
    params->axes = import_alloc(operation->importer, axes.count, sizeof(int32_t));
    for (size_t i = 0; i < axes.count; i++) {
        params->axes[i] = (int32_t)vector_integer(axes, i);
        require_batch_untouched(operation, params->axes[i]);
    }
}

void translate_concatenation(struct operation *operation)
{
    if (table_byte(operation->options, 1))
        import_unsupported(operation->importer, "CONCATENATION with a fused activation");
    Armcld__V1__ConcatenationParams *params = add_node(operation, NULL);
    SET(params, axis, table_int(operation->options, 0));
    require_batch_untouched(operation, params->axis);
}

void translate_pad(struct operation *operation)
{
    int64_t padding[2 * MODEL_MAX_RANK] = {0};
    size_t count;
    if (!read_parameter(operation, 1, COUNT_OF(padding), padding, &count))
        return;
    if (padding[0] || padding[1])
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation);
    Armcld__V1__PadParams *params = add_node(operation, NULL);
    params->n_padding = count;
    params->padding = copy_int32(operation->importer, padding, count);
}

void translate_transpose(struct operation *operation)
{
    int64_t axes[MODEL_MAX_RANK] = {0};
    size_t rank;
    if (!read_parameter(operation, 1, COUNT_OF(axes), axes, &rank))
        return;
    if (axes[0] != 0 && axes[0] != -(int64_t)rank)
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation);
    Armcld__V1__TransposeParams *params = add_node(operation, NULL);
    params->n_permutation = rank;
    params->permutation = copy_int32(operation->importer, axes, rank);
}

// With one entry for each axis of the input.
struct slice {
    size_t rank;
    int64_t begin[MODEL_MAX_RANK], end[MODEL_MAX_RANK], strides[MODEL_MAX_RANK];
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
    Armcld__V1__SliceParams *params = add_step(operation, "strided_slice", input, output);
    params->n_begin = params->n_end = params->n_strides = slice->rank;
    params->begin = copy_int64(operation->importer, slice->begin, slice->rank);
    params->end = copy_int64(operation->importer, slice->end, slice->rank);
    params->strides = copy_int64(operation->importer, slice->strides, slice->rank);
    SET(params, begin_mask, slice->begin_mask);
    SET(params, end_mask, slice->end_mask);
    SET(params, shrink_axis_mask, slice->shrink_mask);
}

static bool takes_whole_axis(const struct slice *slice, size_t axis, int64_t size)
{
    int64_t begin = slice->begin[axis];
    return slice->strides[axis] == 1 && !(slice->shrink_mask >> axis & 1) &&
           ((slice->begin_mask >> axis & 1) || begin == 0 || begin <= -size) &&
           ((slice->end_mask >> axis & 1) || slice->end[axis] >= size);
}

// For ranks that the operator does not take: each axis in turn is the middle one of three.
static struct model_tensor *slice_axis_by_axis(struct operation *operation,
                                               const struct slice *slice)
{
    const struct model_tensor *input = operation->inputs[0];
    const struct model_tensor *output = operation->outputs[0];
    struct model_tensor *current = operation->inputs[0];
    for (size_t axis = 0; axis < slice->rank; axis++) {
        if (takes_whole_axis(slice, axis, input->dims[axis]))
            continue;
        int64_t dims[] = {-1, input->dims[axis], 1};
        for (size_t inner = axis + 1; inner < slice->rank; inner++)
            dims[2] = size_multiply(dims[2], input->dims[inner]);
        struct model_tensor *folded = intermediate_tensor(operation->importer, output, output);
        add_reshape_to(operation, current, folded, dims, 3);

        struct slice middle = whole_axis;
        slice_append(&middle, slice, axis);
        slice_append(&middle, &whole_axis, 0);
        current = intermediate_tensor(operation->importer, output, output);
        add_slice(operation, &middle, folded, current);
    }
    return current;
}

// The file's entries may be fewer than the axes, stand for several (an ellipsis), or for none (a
// new axis).
static struct slice expand_slice(const struct slice *entries, size_t rank, uint32_t ellipsis_mask,
                                 uint32_t new_axis_mask)
{
    size_t named = 0;
    for (size_t i = 0; i < entries->rank; i++)
        named += !((ellipsis_mask | new_axis_mask) >> i & 1);
    size_t unnamed = rank > named ? rank - named : 0;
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
    if (!read_parameter(operation, 1, MODEL_MAX_RANK, entries.begin, &entries.rank) ||
        !read_parameter(operation, 2, MODEL_MAX_RANK, entries.end, &end_count) ||
        !read_parameter(operation, 3, MODEL_MAX_RANK, entries.strides, &stride_count))
        return;
    if (end_count != entries.rank || stride_count != entries.rank)
        reader_damaged(options.reader, operation->table.position,
                       "it has %zu begins, %zu ends and %zu strides", entries.rank, end_count,
                       stride_count);

    adopt_output_encoding(operation);
    struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    uint32_t new_axis_mask = (uint32_t)table_int(options, 3) & ((1U << entries.rank) - 1);
    struct slice slice =
        expand_slice(&entries, input->rank, (uint32_t)table_int(options, 2), new_axis_mask);
    if (table_byte(options, 5))
        resolve_offsets(&slice, input->dims);
    if (output->is_batched) {
        if (!takes_whole_axis(&slice, 0, input->dims[0]) || (new_axis_mask & 1))
            require_batch_untouched(operation, 0);
        slice.begin_mask |= 1;
        slice.end_mask |= 1;
    }

    if (slice.rank > MAX_SLICE_RANK || slice.rank == 0) {
        add_reshape(operation, slice_axis_by_axis(operation, &slice), output);
    } else if (new_axis_mask) {
        struct model_tensor *sliced = intermediate_tensor(operation->importer, output, output);
        add_slice(operation, &slice, input, sliced);
        add_reshape(operation, sliced, output);
    } else {
        add_slice(operation, &slice, input, output);
    }
}
