// The operators that combine neighbouring elements, or those along some axes.
#include "daemon/import/tflite/translations.h"

void translate_pool(struct operation *operation)
{
    adopt_output_encoding(operation, 1);
    Armcld__V1__PoolParams *params = new_params(operation);
    SET(*params, padding_mode, read_padding(operation));
    SET(*params, activation, read_activation(operation, 5));
    params->n_stride = params->n_size = 2;
    params->stride = read_pair(operation, 1, 0);
    params->size = read_pair(operation, 3, 0);
    add_node(operation, params);
}

void translate_reduction(struct operation *operation)
{
    int64_t axes[4 * MAX_RANK]; // they may repeat
    size_t count;
    if (!read_parameter(operation, 1, COUNT_OF(axes), axes, &count))
        return;
    for (size_t i = 0; i < count; i++)
        require_batch_untouched(operation, axes[i]);
    if (operation->translation->op == &op_reduce_max ||
        operation->translation->op == &op_reduce_min)
        adopt_output_encoding(operation, 1);
    Armcld__V1__MeanParams *params = new_params(operation);
    params->n_axes = count;
    params->axes = copy_int32(operation->importer, axes, count);
    SET(*params, keep_dims, table_byte(operation->options, 0) != 0);
    add_node(operation, params);
}

void translate_arg_max(struct operation *operation)
{
    int64_t axis[1];
    if (!read_exactly(operation, 1, 1, axis))
        return;
    require_batch_untouched(operation, axis[0]);
    Armcld__V1__ArgMaxParams *params = new_params(operation);
    SET(*params, axis, *copy_int32(operation->importer, axis, 1));
    add_node(operation, params);
}

void translate_resize(struct operation *operation)
{
    int64_t size[2];
    if (!read_exactly(operation, 1, 2, size))
        return;
    adopt_output_encoding(operation, 1);
    Armcld__V1__ResizeParams *params = new_params(operation);
    params->n_output_size = 2;
    params->output_size = copy_int32(operation->importer, size, 2);
    unsigned field = operation->translation->options == OPTIONS_RESIZE_BILINEAR ? 2 : 0;
    SET(*params, align_corners, table_byte(operation->options, field) != 0);
    SET(*params, half_pixel_centers, table_byte(operation->options, field + 1) != 0);
    add_node(operation, params);
}

void translate_softmax(struct operation *operation)
{
    const struct model_tensor *input = operation->inputs[0];
    struct model_tensor *output = operation->outputs[0];
    if (output->type != input->type)
        import_unsupported(operation->importer, "SOFTMAX from %s to %s",
                           element_type_name(input->type), element_type_name(output->type));
    require_batch_untouched(operation, -1);

    // The interpreter writes 256ths, whatever the output's quantization says.
    static const float scale = 0x1p-8F;
    const struct tensor *stated = &output->description;
    int32_t zero_point = output->type == TYPE_INT8 ? INT8_MIN : 0;
    if (stated->scale_count == 1 &&
        (stated->scales[0] != scale || stated->zero_point != zero_point)) {
        struct model_tensor *exact = like(operation, output);
        exact->description.scales = &scale;
        exact->description.zero_point = zero_point;
        operation->outputs[0] = exact;
    }
    Armcld__V1__SoftmaxParams *params = new_params(operation);
    SET(*params, beta, table_float(operation->options, 0));
    add_node(operation, params);
    if (operation->outputs[0] != output)
        add_reshape(operation, operation->outputs[0], output, *shape_of(input));
}

void translate_row_function(struct operation *operation)
{
    if (table_byte(operation->options, 0))
        import_unsupported(operation->importer, "%s with a fused activation",
                           operation->translation->name);
    require_batch_untouched(operation, -1);
    add_node(operation, NULL);
}

void translate_top_k(struct operation *operation)
{
    int64_t k;
    if (!read_exactly(operation, 1, 1, &k))
        return;
    require_batch_untouched(operation, -1);
    adopt_output_encoding(operation, 1);
    Armcld__V1__TopKParams *params = new_params(operation);
    SET(*params, k, *copy_int32(operation->importer, &k, 1));
    struct model_tensor *indices = operation->outputs[1];
    if (indices->type == TYPE_INT16)
        operation->outputs[1] = typed_like(operation, indices, TYPE_INT32, DTYPE_S32);
    add_node(operation, params);
    if (operation->outputs[1] != indices)
        add_step(operation, &op_cast, NULL, operation->outputs[1], indices);
}
