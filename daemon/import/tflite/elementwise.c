// Functions of each element, and of pairs that broadcast.
#include "daemon/import/tflite/translations.h"

static void widen(struct operation *operation, size_t input, int rank)
{
    struct model_tensor *narrow = operation->inputs[input];
    const struct shape given = *shape_of(narrow);
    struct shape wide = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        wide.dims[axis] = axis < rank - given.rank ? 1 : given.dims[axis - (rank - given.rank)];
    wide.dims[0] = operation->importer->batch;
    wide.dims[rank - given.rank] /= operation->importer->batch;
    operation->inputs[input] = reshaped(operation, narrow, wide);
}

static void align_pair(struct operation *operation, size_t input, const struct model_tensor *other)
{
    const struct importer *importer = operation->importer;
    const struct shape *shape = shape_of(operation->inputs[input]), *others = shape_of(other);
    if (!import_is_building(importer) || !operation->inputs[input]->is_batched || !shape->rank ||
        shape->rank > others->rank)
        return;
    const int64_t one_sample = other->is_batched ? importer->batch : 1;
    if (shape->rank == others->rank) {
        if (!other->is_batched && others->dims[0] != 1)
            refuse_batch(operation);
    } else if (importer->model_batch == 1 && others->dims[0] == one_sample) {
        widen(operation, input, others->rank);
    } else {
        refuse_batch(operation);
    }
}

void align_batch_axes(struct operation *operation)
{
    for (size_t i = 0; i < operation->input_count; i++)
        for (size_t j = 0; j < operation->input_count; j++)
            align_pair(operation, i, operation->inputs[j]);
}

void translate_plain(struct operation *operation)
{
    align_batch_axes(operation);
    add_node(operation, NULL);
}

void translate_stored(struct operation *operation)
{
    adopt_output_encoding(operation, operation->input_count);
    translate_plain(operation);
}

void translate_arithmetic(struct operation *operation)
{
    align_batch_axes(operation);
    Armcld__V1__ArithmeticParams *params = new_params(operation);
    SET(*params, activation, read_activation(operation, 0));
    add_node(operation, params);
}

void translate_leaky_relu(struct operation *operation)
{
    Armcld__V1__LeakyReluParams *params = new_params(operation);
    SET(*params, alpha, table_float(operation->options, 0));
    add_node(operation, params);
}

void translate_gelu(struct operation *operation)
{
    Armcld__V1__GeluParams *params = new_params(operation);
    SET(*params, approximate, table_byte(operation->options, 0) != 0);
    add_node(operation, params);
}

static void add_clamp(struct operation *operation, const float bounds[2])
{
    Armcld__V1__ClampParams *params = new_params(operation);
    params->n_clamp = 2;
    params->clamp = (float *)bounds;
    add_node(operation, params);
}

void translate_relu_n1_to_1(struct operation *operation)
{
    static const float bounds[] = {-1, 1};
    add_clamp(operation, bounds);
}

void translate_relu_0_to_1(struct operation *operation)
{
    static const float bounds[] = {0, 1};
    add_clamp(operation, bounds);
}

void translate_add_n(struct operation *operation)
{
    struct model_tensor *output = operation->outputs[0], *total = operation->inputs[0];
    for (size_t i = 1; i < operation->input_count; i++)
        total = add_step_on(operation, &op_add, NULL,
                            (struct model_tensor *[]){total, operation->inputs[i]}, 2,
                            i + 1 < operation->input_count ? like(operation, output) : output);
}

void translate_select_v2(struct operation *operation)
{
    struct model_tensor **inputs = operation->inputs, *condition = inputs[0];
    inputs[0] = inputs[1];
    inputs[1] = inputs[2];
    inputs[2] = condition;
    adopt_output_encoding(operation, 2);
    translate_plain(operation);
}

// A condition of one axis chooses along the first.
void translate_select(struct operation *operation)
{
    const struct shape *condition = shape_of(operation->inputs[0]);
    const int rank = shape_of(operation->inputs[1])->rank;
    if (condition->rank == 1 && rank > 1)
        operation->inputs[0] = reshaped(operation, operation->inputs[0],
                                        (struct shape){rank, {condition->dims[0], 1, 1, 1, 1, 1}});
    translate_select_v2(operation);
}
