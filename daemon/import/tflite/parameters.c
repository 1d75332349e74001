#include "daemon/import/tflite/parameters.h"

#include <math.h>

#include "daemon/passes/fold.h"

// The first four have the same numbers in a graph.
Armcld__V1__Activation read_activation(struct operation *operation, unsigned field)
{
    int activation = table_byte(operation->options, field);
    if (activation >= 0 && activation <= ARMCLD__V1__ACTIVATION__ACTIVATION_RELU6)
        return activation;
    import_unsupported(operation->importer, "%s with %s fused activation",
                       operation->translation->name,
                       activation == 4   ? "TANH as"
                       : activation == 5 ? "SIGN_BIT as"
                                         : "an unknown");
    return ARMCLD__V1__ACTIVATION__ACTIVATION_NONE;
}

Armcld__V1__PaddingMode read_padding(struct operation *operation)
{
    int padding = table_byte(operation->options, 0);
    if (padding != 0 && padding != 1)
        reader_damaged(&operation->importer->reader, operation->options.position,
                       "padding %d is neither SAME nor VALID", padding);
    return padding ? ARMCLD__V1__PADDING_MODE__PADDING_MODE_VALID
                   : ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME;
}

int32_t *read_pair(struct operation *operation, unsigned width_field, int fallback)
{
    int64_t pair[] = {table_integer(operation->options, width_field + 1, 4, fallback),
                      table_integer(operation->options, width_field, 4, fallback)};
    return copy_int32(operation->importer, pair, 2);
}

struct vector read_custom_options(const struct operation *operation)
{
    const struct table table = operation->table;
    const uint64_t offset = (uint64_t)table_integer(table, OPERATOR_LARGE_OPTIONS_OFFSET, 8, 0);
    return offset > 1
               ? reader_range(table.reader, table.position, offset,
                              (uint64_t)table_integer(table, OPERATOR_LARGE_OPTIONS_SIZE, 8, 0))
               : table_vector(table, OPERATOR_CUSTOM_OPTIONS, 1);
}

const struct tensor *read_known(struct operation *operation, size_t input)
{
    struct importer *importer = operation->importer;
    struct model_tensor *tensor = operation->inputs[input];
    const bool is_constant = constant_data(importer, tensor);
    if (is_constant && tensor_is_known(&tensor->description))
        return &tensor->description;
    if (!is_constant && tensor->built && tensor_is_known(tensor->built))
        return tensor->built;
    const char *name = operation->translation->name;
    if (tensor->description.data) {
        import_unsupported(importer, "%s with %s parameters", name,
                           element_type_name(tensor->type));
    } else if (!tensor->is_fixed) {
        import_unsupported(importer, "%s with parameters that are computed at run time", name);
        suggest(importer, REMEDY_FIXED_SIZES);
    } else if (import_is_building(importer)) {
        import_unsupported(importer,
                           "%s with parameters from more than simple arithmetic on %d values", name,
                           MAX_FOLDED);
    }
    return NULL;
}

int64_t known_integer(const struct tensor *tensor, int64_t index)
{
    return (int64_t)fmin(fmax(known_value(tensor, index), -0x1p61), 0x1p61);
}

bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count)
{
    const char *name = operation->translation->name;
    const int type = operation->inputs[input]->type;
    if (type != TYPE_INT32 && type != TYPE_INT64) {
        import_unsupported(operation->importer,
                           "%s with parameters that are not plain int32 or int64", name);
        return false;
    }
    const struct tensor *known = read_known(operation, input);
    if (!known)
        return false;
    if ((uint64_t)tensor_elements(known) > most) {
        import_unsupported(operation->importer, "%s with more than %d dimensions", name, MAX_RANK);
        return false;
    }
    *count = (size_t)tensor_elements(known);
    for (size_t i = 0; i < *count; i++)
        values[i] = known_integer(known, (int64_t)i);
    return true;
}

static void require_count(struct operation *operation, size_t input, int64_t given, size_t count)
{
    if (given != (int64_t)count)
        reader_damaged(&operation->importer->reader, operation->inputs[input]->table.position,
                       "its input %zu holds %" PRId64 " values, but needs %zu", input, given,
                       count);
}

bool read_exactly(struct operation *operation, size_t input, size_t count, int64_t *values)
{
    int64_t all[2 * MAX_RANK];
    size_t given;
    if (!read_parameter(operation, input, COUNT_OF(all), all, &given))
        return false;
    require_count(operation, input, (int64_t)given, count);
    for (size_t i = 0; i < given; i++)
        values[i] = all[i];
    return true;
}

bool read_real(struct operation *operation, size_t input, double *value)
{
    const struct tensor *known = read_known(operation, input);
    if (known) {
        require_count(operation, input, tensor_elements(known), 1);
        *value = known_value(known, 0);
    }
    return known;
}

bool read_shape(struct operation *operation, size_t input, struct shape *shape)
{
    size_t rank;
    *shape = (struct shape){0};
    if (!read_parameter(operation, input, MAX_RANK, shape->dims, &rank))
        return false;
    shape->rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++)
        if (shape->dims[axis] < 0 || shape->dims[axis] > INT32_MAX)
            return refuse_operation(operation, STATUS_PARAM,
                                    "the shape is %s; each size must be from 0 to %d",
                                    shape_text(shape).text, INT32_MAX);
    return true;
}

bool resolve_axis(struct operation *operation, int64_t given, int rank, int *axis)
{
    if (rank > MAX_RANK)
        import_unsupported(operation->importer, "%s with more than %d dimensions",
                           operation->translation->name, MAX_RANK);
    if (given < -rank || given >= rank)
        return refuse_operation(operation, STATUS_PARAM,
                                "the axis is %" PRId64 "; it must be from %d to %d", given, -rank,
                                rank - 1);
    *axis = (int)(given < 0 ? given + rank : given);
    if (*axis == 0 && operation->outputs[0]->is_batched)
        refuse_batch(operation);
    return import_is_building(operation->importer);
}
