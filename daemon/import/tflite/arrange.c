#include "daemon/import/tflite/arrange.h"

void add_reshape(struct operation *operation, struct model_tensor *input,
                 struct model_tensor *output, struct shape shape)
{
    Armcld__V1__ReshapeParams *params = new_params_of(operation, &op_reshape);
    params->n_shape = (size_t)shape.rank;
    params->shape = copy_int64(operation->importer, shape.dims, params->n_shape);
    add_step(operation, &op_reshape, params, input, output);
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

void adopt_output_encoding(struct operation *operation)
{
    struct model_tensor *source = operation->inputs[0];
    const struct tensor *from = &source->description;
    const struct tensor *to = &operation->outputs[0]->description;
    if (source->type != operation->outputs[0]->type || from->scale_count > 1 || to->scale_count > 1)
        return;
    if (from->scale_count == to->scale_count && from->zero_point == to->zero_point &&
        (!to->scale_count || from->scales[0] == to->scales[0]))
        return;
    operation->inputs[0] = intermediate_tensor(operation->importer, source, operation->outputs[0]);
    add_reshape(operation, source, operation->inputs[0], *shape_of(source));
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
    adopt_output_encoding(operation);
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

void translate_pad(struct operation *operation)
{
    int64_t padding[2 * MAX_RANK] = {0};
    size_t count;
    if (!read_parameter(operation, 1, COUNT_OF(padding), padding, &count))
        return;
    if (padding[0] || padding[1])
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation);
    Armcld__V1__PadParams *params = new_params(operation);
    params->n_padding = count;
    params->padding = copy_int32(operation->importer, padding, count);
    add_node(operation, params);
}

void translate_transpose(struct operation *operation)
{
    int64_t axes[MAX_RANK] = {0};
    size_t rank;
    if (!read_parameter(operation, 1, COUNT_OF(axes), axes, &rank))
        return;
    if (axes[0] != 0 && axes[0] != -(int64_t)rank)
        require_batch_untouched(operation, 0);
    adopt_output_encoding(operation);
    Armcld__V1__TransposeParams *params = new_params(operation);
    params->n_permutation = rank;
    params->permutation = copy_int32(operation->importer, axes, rank);
    add_node(operation, params);
}
