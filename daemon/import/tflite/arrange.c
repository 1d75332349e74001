// The operators that give elements another shape or order, join them or pad them.
#include <string.h>

#include "daemon/import/tflite/translations.h"

void scale_by_batch(struct operation *operation, int64_t *dims, size_t rank)
{
    const struct importer *importer = operation->importer;
    if (rank == 0 || (dims[0] > 0 && dims[0] % importer->model_batch != 0))
        require_batch_untouched(operation, 0);
    else if (dims[0] > 0)
        dims[0] = size_multiply(dims[0] / importer->model_batch, importer->batch);
}

// The shape is the second input if that is a vector of integers, and else an option.
void translate_reshape(struct operation *operation)
{
    const struct model_tensor *shape = operation->input_count > 1 ? operation->inputs[1] : NULL;
    struct shape wanted = {0};
    int64_t *dims = wanted.dims;
    size_t rank;
    if (shape && shape_of(shape)->rank == 1 &&
        (shape->type == TYPE_INT32 || shape->type == TYPE_INT64)) {
        if (!read_parameter(operation, 1, MAX_RANK, dims, &rank))
            return;
    } else {
        struct vector option = table_vector(operation->options, 0, 4);
        if (option.count > MAX_RANK) {
            import_unsupported(operation->importer, "RESHAPE with more than %d dimensions",
                               MAX_RANK);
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
    wanted.rank = (int)rank;
    add_reshape(operation, operation->inputs[0], operation->outputs[0], wanted);
}

void translate_squeeze(struct operation *operation)
{
    struct vector axes = table_vector(operation->options, 0, 4);
    adopt_output_encoding(operation, 1);
    Armcld__V1__SqueezeParams *params = new_params(operation);
    params->n_axes = axes.count;
    params->axes = import_alloc(operation->importer, axes.count, sizeof(int32_t));
    for (size_t i = 0; i < axes.count; i++) {
        params->axes[i] = (int32_t)vector_integer(axes, i);
        require_batch_untouched(operation, params->axes[i]);
    }
    add_node(operation, params);
}

void translate_concatenation(struct operation *operation)
{
    if (table_byte(operation->options, 1))
        import_unsupported(operation->importer, "CONCATENATION with a fused activation");
    Armcld__V1__ConcatenationParams *params = new_params(operation);
    SET(*params, axis, table_int(operation->options, 0));
    require_batch_untouched(operation, params->axis);
    add_node(operation, params);
}

struct shape with_axis(struct shape shape, int axis, int64_t size)
{
    for (int i = shape.rank++; i > axis; i--)
        shape.dims[i] = shape.dims[i - 1];
    shape.dims[axis] = size;
    return shape;
}

void translate_expand_dims(struct operation *operation)
{
    const struct shape *shape = shape_of(operation->inputs[0]);
    int64_t given;
    int axis;
    if (read_exactly(operation, 1, 1, &given) &&
        resolve_axis(operation, given, shape->rank + 1, &axis))
        add_reshape(operation, operation->inputs[0], operation->outputs[0],
                    with_axis(*shape, axis, 1));
}

void translate_pack(struct operation *operation)
{
    const struct shape shape = *shape_of(operation->inputs[0]);
    int axis;
    if (!resolve_axis(operation, table_int(operation->options, 1), shape.rank + 1, &axis))
        return;
    for (size_t i = 0; i < operation->input_count; i++) {
        struct model_tensor *part = operation->inputs[i];
        if (part && !shape_equal(shape_of(part), &shape))
            refuse_operation(operation, STATUS_INPUT_SHAPE,
                             "tensor '%s' has shape %s; it must be %s, like the first",
                             part->description.name, shape_text(shape_of(part)).text,
                             shape_text(&shape).text);
        else if (part)
            operation->inputs[i] = reshaped(operation, part, with_axis(shape, axis, 1));
    }
    Armcld__V1__ConcatenationParams *params = new_params(operation);
    SET(*params, axis, axis);
    add_node(operation, params);
}

// Whether a constant holds what a plain pad would put there, so that a convolution can take it on.
static bool is_zero_point(struct operation *operation, struct model_tensor *value)
{
    const struct tensor *output = &operation->outputs[0]->description;
    const void *data = constant_data(operation->importer, value);
    const int64_t zero_point = output->zero_point;
    return data && value->type == operation->outputs[0]->type &&
           tensor_elements(&value->description) == 1 &&
           !memcmp(data, &zero_point, (size_t)dtype_info(output->dtype)->size);
}

void translate_pad(struct operation *operation)
{
    int64_t padding[2 * MAX_RANK] = {0};
    size_t count;
    if (!read_parameter(operation, 1, COUNT_OF(padding), padding, &count))
        return;
    if (padding[0] || padding[1])
        require_batch_untouched(operation, 0);
    struct model_tensor *value = operation->input_count > 2 ? operation->inputs[2] : NULL;
    operation->inputs[1] = value && !is_zero_point(operation, value) ? value : NULL;
    adopt_output_encoding(operation, 2);
    Armcld__V1__PadParams *params = new_params(operation);
    params->n_padding = count;
    params->padding = copy_int32(operation->importer, padding, count);
    if (operation->translation->options == OPTIONS_MIRROR_PAD)
        SET(*params, fill,
            table_byte(operation->options, 0) ? ARMCLD__V1__PAD_FILL__PAD_FILL_SYMMETRIC
                                              : ARMCLD__V1__PAD_FILL__PAD_FILL_REFLECT);
    add_node(operation, params);
}

static struct model_tensor *add_transpose(struct operation *operation, struct model_tensor *input,
                                          struct model_tensor *output, const int64_t *axes,
                                          size_t rank)
{
    Armcld__V1__TransposeParams *params = new_params_of(operation, &op_transpose);
    params->n_permutation = rank;
    params->permutation = copy_int32(operation->importer, axes, rank);
    return add_step(operation, &op_transpose, params, input, output);
}

void translate_transpose(struct operation *operation)
{
    int64_t axes[MAX_RANK] = {0};
    size_t rank;
    if (!read_parameter(operation, 1, COUNT_OF(axes), axes, &rank))
        return;
    if (axes[0] != 0 && axes[0] != -(int64_t)rank)
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation, 1);
    add_transpose(operation, operation->inputs[0], operation->outputs[0], axes, rank);
}

// Either way, a block's rows change places with the image's columns of blocks.
void translate_depth_and_space(struct operation *operation)
{
    struct model_tensor *input = operation->inputs[0];
    const struct shape *shape = shape_of(input);
    const int64_t *dims = shape->dims, block = table_int(operation->options, 0);
    const bool to_space = operation->translation->options == OPTIONS_DEPTH_TO_SPACE;
    if (shape->rank != 4 || block < 1 ||
        (to_space ? dims[3] % (block * block) : dims[1] % block || dims[2] % block)) {
        refuse_operation(
            operation, STATUS_INPUT_SHAPE,
            "tensor '%s' has shape %s; it must be an image that splits into blocks of %" PRId64,
            input->description.name, shape_text(shape).text, block);
        return;
    }
    const struct shape parts =
        to_space ? SHAPE(dims[0], dims[1], dims[2], block, dims[3] / block)
                 : SHAPE(dims[0], dims[1] / block, block, dims[2] / block, dims[3] * block);
    const struct shape result =
        to_space ? SHAPE(dims[0], dims[1] * block, dims[2] * block, dims[3] / (block * block))
                 : SHAPE(dims[0], dims[1] / block, dims[2] / block,
                         size_multiply(dims[3], block * block));
    struct model_tensor *moved =
        add_transpose(operation, reshaped(operation, input, parts), like(operation, input),
                      (int64_t[]){0, 1, 3, 2, 4}, 5);
    add_reshape(operation, moved, operation->outputs[0], result);
}

// A sequence is an image of width 1.
void translate_blocks(struct operation *operation)
{
    int64_t block[2] = {1, 1}, padding[4] = {0};
    size_t axes;
    if (!read_parameter(operation, 1, COUNT_OF(block), block, &axes) ||
        !read_exactly(operation, 2, 2 * axes, padding))
        return;
    adopt_output_encoding(operation, 1);
    Armcld__V1__BlockParams *params = new_params(operation);
    params->n_block = COUNT_OF(block);
    params->block = copy_int32(operation->importer, block, params->n_block);
    params->n_padding = COUNT_OF(padding);
    params->padding = copy_int32(operation->importer, padding, params->n_padding);
    struct model_tensor *input = operation->inputs[0], *output = operation->outputs[0];
    if (shape_of(input)->rank != 3) {
        add_node(operation, params);
        return;
    }
    struct model_tensor *image = add_step(
        operation, operation->translation->op, params,
        reshaped(operation, input, with_axis(*shape_of(input), 2, 1)), like(operation, output));
    const int64_t *dims = shape_of(image)->dims;
    add_reshape(operation, image, output, SHAPE(dims[0], dims[1], dims[3]));
}
