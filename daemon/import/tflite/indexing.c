// The operators that take a tensor of indices.
#include "daemon/import/tflite/translations.h"

static void add_gather(struct operation *operation, int32_t axis, int32_t batch_dims)
{
    const struct model_tensor *input = operation->inputs[0], *indices = operation->inputs[1];
    // The batch stays the first axis if both have it there, or one has and the other adds none
    // before.
    if (input->is_batched && !batch_dims)
        require_batch_untouched(operation, axis);
    if (batch_dims ? input->is_batched != indices->is_batched
                   : indices->is_batched && axis != 0 && axis != -shape_of(input)->rank)
        refuse_batch(operation);
    adopt_output_encoding(operation, 1);
    Armcld__V1__GatherParams *params = new_params(operation);
    SET(*params, axis, axis);
    SET(*params, batch_dims, batch_dims);
    add_node(operation, params);
}

void translate_gather(struct operation *operation)
{
    add_gather(operation, table_int(operation->options, 0), table_int(operation->options, 1));
}

void translate_embedding_lookup(struct operation *operation)
{
    struct model_tensor *table = operation->inputs[1];
    const bool is_hybrid =
        table->type != TYPE_FLOAT32 && operation->outputs[0]->type == TYPE_FLOAT32;
    operation->inputs[1] = operation->inputs[0];
    operation->inputs[0] = is_hybrid ? dequantized(operation, table) : table;
    add_gather(operation, 0, 0);
}

void translate_gather_nd(struct operation *operation)
{
    if (operation->inputs[0]->is_batched ||
        (operation->inputs[1]->is_batched && shape_of(operation->inputs[1])->rank < 2))
        refuse_batch(operation);
    adopt_output_encoding(operation, 1);
    add_node(operation, NULL);
}

void translate_scatter_nd(struct operation *operation)
{
    struct shape shape;
    if (!read_shape(operation, 2, &shape))
        return;
    struct model_tensor *indices = operation->inputs[0];
    operation->inputs[0] = operation->inputs[1];
    operation->inputs[1] = indices;
    require_batch_untouched(operation, 0);
    adopt_output_encoding(operation, 1);
    Armcld__V1__ScatterParams *params = new_params(operation);
    params->n_shape = (size_t)shape.rank;
    params->shape = copy_int32(operation->importer, shape.dims, params->n_shape);
    add_node(operation, params);
}

// The indices are compared with each position along the new axis.
void translate_one_hot(struct operation *operation)
{
    struct model_tensor **inputs = operation->inputs;
    const struct shape shape = *shape_of(inputs[0]);
    int64_t depth;
    int axis;
    if (!read_exactly(operation, 1, 1, &depth) ||
        !resolve_axis(operation, table_int(operation->options, 0), shape.rank + 1, &axis))
        return;
    struct model_tensor *positions = like(operation, inputs[0]);
    make_range(operation, positions, 0, (double)depth, 1);
    struct model_tensor *pair[] = {
        reshaped(operation, inputs[0], with_axis(shape, axis, 1)),
        reshaped(operation, positions,
                 (struct shape){shape.rank + 1 - axis, {depth, 1, 1, 1, 1, 1}})};
    struct model_tensor *is_hot =
        add_step_on(operation, &op_equal, NULL, pair, 2,
                    typed_like(operation, inputs[0], TYPE_BOOL, DTYPE_BOOL));
    add_step_on(operation, &op_select, NULL,
                (struct model_tensor *[]){inputs[2], inputs[3], is_hot}, 3, operation->outputs[0]);
}
