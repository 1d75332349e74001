#include "client/delegate/subgraph.h"

#include <stdlib.h>
#include <string.h>

#include "client/delegate/options.h"

// Field numbers in the .tflite schema.
enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4 };
enum { CODE_OLD_BUILTIN, CODE_CUSTOM, CODE_VERSION, CODE_BUILTIN };
enum { SUBGRAPH_TENSORS, SUBGRAPH_INPUTS, SUBGRAPH_OUTPUTS, SUBGRAPH_OPERATORS };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_NAME, TENSOR_QUANTIZATION };
enum { TENSOR_SPARSITY = 6 };
enum { SPARSITY_ORDER, SPARSITY_BLOCK_MAP, SPARSITY_LEVELS };
enum { LEVEL_FORMAT, LEVEL_DENSE_SIZE, LEVEL_SEGMENTS, LEVEL_INDICES = 4, LIST_OF_INT32 = 1 };
enum { QUANTIZATION_SCALES = 2, QUANTIZATION_ZERO_POINTS, QUANTIZATION_AXIS = 6 };
enum { OP_CODE, OP_INPUTS, OP_OUTPUTS, OP_OPTIONS_TYPE, OP_OPTIONS, OP_CUSTOM_OPTIONS };
enum { BUFFER_DATA };
enum { SCHEMA_VERSION = 3, LARGEST_OLD_BUILTIN = 127 };

struct tfl_ints *ints_new(size_t capacity)
{
    return calloc(1, sizeof(struct tfl_ints) + capacity * sizeof(int));
}

static bool contains(const struct tfl_ints *list, int value)
{
    for (int i = 0; i < list->size; i++)
        if (list->data[i] == value)
            return true;
    return false;
}

bool tensor_is_constant(const struct tfl_tensor *tensor)
{
    return tensor->allocation_type == TFL_ALLOCATION_CONSTANT;
}

bool tensor_axis_is_open(const struct tfl_tensor *tensor, int axis)
{
    const struct tfl_ints *signature = tensor->dims_signature;
    return signature && signature->size == tensor->dims->size && signature->data[axis] < 0;
}

static struct tfl_ints *distinct_variables(const struct tfl_context *context,
                                           const struct tfl_ints *tensors)
{
    struct tfl_ints *list = ints_new(tensors->size);
    for (int i = 0; list && i < tensors->size; i++) {
        int index = tensors->data[i];
        if (index != TFL_OMITTED_TENSOR && !tensor_is_constant(&context->tensors[index]) &&
            !contains(list, index))
            list->data[list->size++] = index;
    }
    return list;
}

bool subgraph_init(struct subgraph *subgraph, struct tfl_context *context, const int *nodes,
                   size_t count, const struct tfl_ints *inputs, const struct tfl_ints *outputs)
{
    *subgraph = (struct subgraph){
        .operations = calloc(count, sizeof(struct operation)),
        .operation_count = count,
        .inputs = distinct_variables(context, inputs),
        .outputs = distinct_variables(context, outputs),
    };
    if (!subgraph->operations || !subgraph->inputs || !subgraph->outputs)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct tfl_node *node;
        struct tfl_registration *kernel;
        if (context->get_node(context, nodes[i], &node, &kernel) != TFL_OK)
            return false;
        subgraph->operations[i] =
            (struct operation){*node, kernel->builtin_code, kernel->version, kernel->custom_name};
    }
    return true;
}

bool subgraph_of_nodes(struct subgraph *subgraph, struct tfl_context *context, const int *nodes,
                       size_t count)
{
    struct tfl_ints *lacking = ints_new(context->tensor_count);
    bool *is_there = calloc(context->tensor_count + 1, sizeof(bool));
    struct tfl_node *node = NULL;
    bool ok = lacking && is_there;
    for (size_t i = 0; ok && i < count; i++) {
        struct tfl_registration *kernel;
        ok = context->get_node(context, nodes[i], &node, &kernel) == TFL_OK;
        for (int j = 0; ok && j < node->inputs->size + node->outputs->size; j++) {
            const bool is_input = j < node->inputs->size;
            const int index =
                is_input ? node->inputs->data[j] : node->outputs->data[j - node->inputs->size];
            if (index == TFL_OMITTED_TENSOR)
                continue;
            if (is_input && !is_there[index])
                lacking->data[lacking->size++] = index;
            is_there[index] = true;
        }
    }
    ok = ok && node && subgraph_init(subgraph, context, nodes, count, lacking, node->outputs);
    free(lacking);
    free(is_there);
    return ok;
}

void subgraph_clear(struct subgraph *subgraph)
{
    free(subgraph->operations);
    free(subgraph->inputs);
    free(subgraph->outputs);
    *subgraph = (struct subgraph){0};
}

const char *operation_obstacle(const struct operation *operation, const struct tfl_context *context)
{
    if (!options_are_known(operation->code))
        return "the delegate does not know this operator";
    const struct tfl_ints *lists[] = {operation->node.inputs, operation->node.outputs};
    for (size_t list = 0; list < 2; list++) {
        for (int i = 0; i < lists[list]->size; i++) {
            if (lists[list]->data[i] == TFL_OMITTED_TENSOR)
                continue;
            const struct tfl_tensor *tensor = &context->tensors[lists[list]->data[i]];
            if (tensor->is_variable)
                return "one of its tensors keeps state";
            if (tensor->quantization.type > TFL_QUANTIZATION_AFFINE)
                return "one of its tensors has a quantization other than scales and zero points";
        }
    }
    return NULL;
}

struct exporter {
    struct flat_writer out;
    const struct tfl_context *context;
    int *numbers;             // for each of the interpreter's tensors, 1 + its index in the file
    struct tfl_ints *tensors; // the other way
};

static void write_indices(struct exporter *exporter, size_t table, unsigned field,
                          const struct tfl_ints *tensors)
{
    struct flat_writer *out = &exporter->out;
    size_t items = flat_vector(out, flat_field(out, table, field), NULL, tensors->size, 4);
    for (int i = 0; i < tensors->size; i++) {
        int32_t index = tensors->data[i];
        if (index != TFL_OMITTED_TENSOR) {
            if (!exporter->numbers[index]) {
                exporter->tensors->data[exporter->tensors->size++] = index;
                exporter->numbers[index] = exporter->tensors->size;
            }
            index = exporter->numbers[index] - 1;
        }
        flat_store(out, items + 4 * (size_t)i, &index, 4);
    }
}

static void write_code(struct flat_writer *out, size_t table, const struct operation *operation)
{
    int32_t code = operation->code;
    flat_scalar(out, table, CODE_OLD_BUILTIN,
                code < LARGEST_OLD_BUILTIN ? code : LARGEST_OLD_BUILTIN);
    flat_scalar(out, table, CODE_BUILTIN, code);
    flat_scalar(out, table, CODE_VERSION, operation->version);
    if (code == TFL_BUILTIN_CUSTOM && operation->custom_name)
        flat_string(out, flat_field(out, table, CODE_CUSTOM), operation->custom_name);
}

static void write_operator(struct exporter *exporter, size_t table,
                           const struct operation *operation)
{
    struct flat_writer *out = &exporter->out;
    const struct tfl_node *node = &operation->node;
    write_indices(exporter, table, OP_INPUTS, node->inputs);
    write_indices(exporter, table, OP_OUTPUTS, node->outputs);
    if (operation->code == TFL_BUILTIN_CUSTOM) {
        flat_vector(out, flat_field(out, table, OP_CUSTOM_OPTIONS), node->custom_data,
                    node->custom_data_size, 1);
    } else if (options_type(operation->code) && node->builtin_data) {
        flat_scalar(out, table, OP_OPTIONS_TYPE, options_type(operation->code));
        write_options(out, flat_table(out, flat_field(out, table, OP_OPTIONS)), operation->code,
                      node->builtin_data);
    }
}

static void write_quantization(struct flat_writer *out, size_t table,
                               const struct tfl_affine_quantization *affine)
{
    flat_scalar(out, table, QUANTIZATION_AXIS, affine->axis);
    flat_vector(out, flat_field(out, table, QUANTIZATION_SCALES), affine->scales->data,
                affine->scales->size, 4);
    // An interpreter may keep one zero point where all channels have the same.
    const struct tfl_ints *points = affine->zero_points;
    int count = points && points->size ? affine->scales->size : 0;
    size_t items =
        flat_vector(out, flat_field(out, table, QUANTIZATION_ZERO_POINTS), NULL, count, 8);
    for (int i = 0; i < count; i++)
        flat_store(out, items + 8 * (size_t)i, &(int64_t){points->data[i % points->size]}, 8);
}

static void write_shape(struct flat_writer *out, size_t table, const struct tfl_tensor *tensor,
                        struct stand_in stand_in)
{
    const struct tfl_ints *dims = tensor->dims;
    size_t items =
        flat_vector(out, flat_field(out, table, TENSOR_SHAPE), dims->data, dims->size, 4);
    bool is_last = true;
    for (int axis = dims->size - 1; stand_in.size && axis >= 0; axis--) {
        if (!tensor_axis_is_open(tensor, axis))
            continue;
        if (is_last || (axis > 0 && !stand_in.last_only))
            flat_store(out, items + 4 * (size_t)axis, &stand_in.size, 4);
        is_last = false;
    }
}

static size_t write_slots(struct flat_writer *out, size_t table, unsigned field, size_t count)
{
    return flat_vector(out, flat_field(out, table, field), NULL, count, 4);
}

static void write_ints(struct flat_writer *out, size_t table, unsigned field,
                       const struct tfl_ints *list)
{
    if (list)
        flat_vector(out, flat_field(out, table, field), list->data, list->size, 4);
}

// It is a union: its type, and then its table.
static void write_level_list(struct flat_writer *out, size_t table, unsigned field,
                             const struct tfl_ints *list)
{
    flat_scalar(out, table, field, LIST_OF_INT32);
    write_ints(out, flat_table(out, flat_field(out, table, field + 1)), 0, list);
}

static void write_sparsity(struct flat_writer *out, size_t table,
                           const struct tfl_sparsity *sparsity)
{
    write_ints(out, table, SPARSITY_ORDER, sparsity->order);
    write_ints(out, table, SPARSITY_BLOCK_MAP, sparsity->block_map);
    const size_t slots = write_slots(out, table, SPARSITY_LEVELS, sparsity->level_count);
    for (int i = 0; i < sparsity->level_count; i++) {
        const struct tfl_sparse_level *level = &sparsity->levels[i];
        const size_t entry = flat_table(out, slots + 4 * (size_t)i);
        flat_scalar(out, entry, LEVEL_FORMAT, level->format);
        flat_scalar(out, entry, LEVEL_DENSE_SIZE, level->dense_size);
        if (level->format) {
            write_level_list(out, entry, LEVEL_SEGMENTS, level->segments);
            write_level_list(out, entry, LEVEL_INDICES, level->indices);
        }
    }
}

static void write_tensor(struct flat_writer *out, size_t table, const struct tfl_tensor *tensor)
{
    flat_scalar(out, table, TENSOR_TYPE, schema_type(tensor->type));
    if (tensor->name)
        flat_string(out, flat_field(out, table, TENSOR_NAME), tensor->name);
    const struct tfl_affine_quantization *affine = tensor->quantization.params;
    if (tensor->quantization.type == TFL_QUANTIZATION_AFFINE && affine && affine->scales)
        write_quantization(out, flat_table(out, flat_field(out, table, TENSOR_QUANTIZATION)),
                           affine);
    if (tensor->sparsity)
        write_sparsity(out, flat_table(out, flat_field(out, table, TENSOR_SPARSITY)),
                       tensor->sparsity);
}

static void write_model(struct exporter *exporter, const struct subgraph *subgraph,
                        struct stand_in stand_in)
{
    struct flat_writer *out = &exporter->out;
    size_t model = flat_table(out, flat_begin(out, "TFL3"));
    flat_scalar(out, model, MODEL_VERSION, SCHEMA_VERSION);
    size_t graph = flat_table(out, write_slots(out, model, MODEL_SUBGRAPHS, 1));
    write_indices(exporter, graph, SUBGRAPH_INPUTS, subgraph->inputs);
    write_indices(exporter, graph, SUBGRAPH_OUTPUTS, subgraph->outputs);

    size_t codes = write_slots(out, model, MODEL_CODES, subgraph->operation_count);
    size_t operators = write_slots(out, graph, SUBGRAPH_OPERATORS, subgraph->operation_count);
    for (size_t i = 0; i < subgraph->operation_count; i++) {
        write_code(out, flat_table(out, codes + 4 * i), &subgraph->operations[i]);
        size_t table = flat_table(out, operators + 4 * i);
        flat_scalar(out, table, OP_CODE, i);
        write_operator(exporter, table, &subgraph->operations[i]);
    }

    // Buffer 0 is the empty one, and tensor i has buffer i + 1.
    size_t count = exporter->tensors->size;
    size_t tensors = write_slots(out, graph, SUBGRAPH_TENSORS, count);
    size_t buffers = write_slots(out, model, MODEL_BUFFERS, count + 1);
    flat_table(out, buffers);
    for (size_t i = 0; i < count; i++) {
        const struct tfl_tensor *tensor = &exporter->context->tensors[exporter->tensors->data[i]];
        size_t table = flat_table(out, tensors + 4 * i);
        write_tensor(out, table, tensor);
        if (tensor->dims &&
            (tensor_is_constant(tensor) || contains(subgraph->inputs, exporter->tensors->data[i])))
            write_shape(out, table, tensor, stand_in);
        flat_scalar(out, table, TENSOR_BUFFER, i + 1);
        size_t buffer = flat_table(out, buffers + 4 * (i + 1));
        if (tensor_is_constant(tensor))
            flat_vector(out, flat_field(out, buffer, BUFFER_DATA), tensor->data, tensor->bytes, 1);
    }
}

armcld_graph *subgraph_export(const struct subgraph *subgraph, const struct tfl_context *context,
                              struct stand_in stand_in)
{
    struct exporter exporter = {
        .context = context,
        .numbers = calloc(context->tensor_count + 1, sizeof(int)),
        .tensors = ints_new(context->tensor_count),
    };
    armcld_graph *graph = NULL;
    if (exporter.numbers && exporter.tensors) {
        write_model(&exporter, subgraph, stand_in);
        if (!exporter.out.failed)
            graph = armcld_graph_from_bytes(ARMCLD_FORMAT_TFLITE, exporter.out.bytes,
                                            exporter.out.size);
    }
    free(exporter.numbers);
    free(exporter.tensors);
    free(exporter.out.bytes);
    return graph;
}
