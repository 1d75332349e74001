// Walks a model's main subgraph, from its inputs through its operators to its outputs.
#include "daemon/import/tflite/tflite.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/import/tflite/formats.h"
#include "daemon/import/tflite/inputs.h"
#include "daemon/import/tflite/operators.h"

// Tables can be shared, so a small file can describe an enormous model. Beyond its own size, an
// import gets this much memory, which is enough for some 20,000 operators.
enum { DESCRIPTION_BYTES = 64 << 20 };

static void note_custom_operator(struct importer *importer, const char *name)
{
    if (strcmp(name, "edgetpu-custom-op") == 0)
        import_unsupported(importer,
                           "%s (this is an Edge TPU build: use the model that it was "
                           "compiled from)",
                           name);
    else if (strcmp(name, "ethos-u") == 0)
        import_unsupported(importer,
                           "%s (this is an Ethos-U build: use the model that it was "
                           "compiled from)",
                           name);
    else
        import_unsupported(importer, "custom operator %.64s", name);
}

static bool has_builtin(struct vector codes, int32_t builtin)
{
    for (size_t i = 0; i < codes.count; i++)
        if (builtin_of(vector_table(codes, (int64_t)i, "operator code")) == builtin)
            return true;
    return false;
}

// NULL, and noted, if the operator is not supported.
static const struct translation *identify_operator(struct importer *importer, struct table code)
{
    const int32_t builtin = builtin_of(code);
    bool is_custom = builtin == BUILTIN_CUSTOM;
    const char *name = is_custom ? import_text(importer, table_vector(code, CODE_CUSTOM, 1))
                                 : builtin_name(builtin);
    const struct translation *translation = name ? find_translation(name) : NULL;
    if (translation && translation->is_custom == is_custom)
        return translation;
    if (is_custom)
        note_custom_operator(importer, name);
    else if (name)
        import_unsupported(importer, "%s", name);
    else
        import_unsupported(importer, "builtin operator %" PRId32, builtin);
    return NULL;
}

static struct model_tensor **read_operands(struct operation *operation, unsigned field,
                                           size_t *count)
{
    struct vector indices = table_vector(operation->table, field, 4);
    struct model_tensor **tensors =
        import_alloc(operation->importer, indices.count, sizeof(struct model_tensor *));
    for (size_t i = 0; i < indices.count; i++)
        if (field == OPERATOR_OUTPUTS || vector_integer(indices, i) != -1)
            tensors[i] = import_tensor(operation->importer, indices, i);
    *count = indices.count;
    return tensors;
}

static void require_operands(const struct operation *operation)
{
    const struct translation *translation = operation->translation;
    struct reader *reader = &operation->importer->reader;
    size_t position = operation->table.position;
    for (size_t i = 0; i < translation->least_inputs; i++)
        if (i >= operation->input_count || !operation->inputs[i])
            reader_damaged(reader, position, "its input %zu is missing", i);
    if (operation->input_count > translation->most_inputs)
        reader_damaged(reader, position, "it has %zu inputs, but takes at most %zu",
                       operation->input_count, translation->most_inputs);
    size_t outputs = port_count(translation->op->outputs);
    if (operation->output_count != outputs)
        reader_damaged(reader, position, "it has %zu outputs, but needs %zu",
                       operation->output_count, outputs);
}

static bool are_tensors_supported(const struct operation *operation)
{
    const struct translation *translation = operation->translation;
    struct importer *importer = operation->importer;
    for (size_t i = 0; i < operation->input_count + operation->output_count; i++) {
        const struct model_tensor *tensor = i < operation->input_count
                                                ? operation->inputs[i]
                                                : operation->outputs[i - operation->input_count];
        if (tensor && tensor->obstacle) {
            import_unsupported(importer, "%s with %s", translation->name, tensor->obstacle);
            return false;
        }
    }
    int type = operation->inputs[0]->type;
    if (!(translation->types >> type & 1)) {
        import_unsupported(importer, "%s with %s tensors", translation->name,
                           element_type_name(type));
        return false;
    }
    return true;
}

static void import_operator(struct importer *importer, struct vector codes, struct vector operators,
                            size_t index)
{
    struct reader *reader = &importer->reader;
    reader_enter(reader, "operator %zu", index);
    struct table table = vector_table(operators, (int64_t)index, "operator");
    const struct translation *translation = identify_operator(
        importer, vector_table(codes, (uint32_t)table_int(table, OPERATOR_CODE), "operator code"));
    if (translation)
        reader_enter(reader, "operator %zu (%s)", index, translation->name);

    struct operation operation = {.importer = importer, .translation = translation, .table = table};
    operation.inputs = read_operands(&operation, OPERATOR_INPUTS, &operation.input_count);
    operation.outputs = read_operands(&operation, OPERATOR_OUTPUTS, &operation.output_count);
    bool is_batched = false;
    for (size_t i = 0; i < operation.input_count; i++)
        is_batched = is_batched || (operation.inputs[i] && operation.inputs[i]->is_batched);
    for (size_t i = 0; i < operation.output_count; i++) {
        operation.outputs[i]->is_computed = true;
        operation.outputs[i]->is_batched = is_batched;
    }
    if (!translation)
        return;

    require_operands(&operation);
    // Options of another operator's kind count as none, as they do for the interpreter.
    operation.options = (struct table){.reader = reader, .position = table.position};
    if (translation->options &&
        table_byte(table, OPERATOR_OPTIONS_TYPE) == (int)translation->options)
        operation.options = table_child(table, OPERATOR_OPTIONS);
    size_t name_size = strlen(translation->name) + 24;
    operation.name = import_alloc(importer, name_size, 1);
    snprintf(operation.name, name_size, "%s_%zu", translation->name, index);
    if (are_tensors_supported(&operation))
        translation->translate(&operation);
}

static void import_outputs(struct importer *importer, struct vector indices)
{
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        if (tensor->obstacle && !tensor->is_computed)
            import_unsupported(importer, "outputs that are %s", tensor->obstacle);
        struct tensor *output = graph_tensor(importer, tensor);
        if (output)
            graph_add_output(importer->graph, output, &importer->refusal);
    }
}

static void require_identifier(struct reader *reader)
{
    if (tflite_has_identifier(reader->bytes, reader->size))
        return;
    const char *format = describe_other_format(reader->bytes, reader->size);
    if (format)
        reader_fail(reader, STATUS_MODEL, "not a .tflite model: the file is %s", format);
    if (reader->size < 8)
        reader_damaged(reader, reader->size, "it is truncated before the identifier TFL3");
    reader_fail(reader, STATUS_MODEL,
                "not a .tflite model, or a damaged one: the identifier TFL3 is missing at byte "
                "offset 4");
}

static void import_model(struct importer *importer, const struct import_options *options)
{
    struct reader *reader = &importer->reader;
    reader_enter(reader, "the header");
    require_identifier(reader);
    struct table model = reader_root(reader);
    int32_t version = table_int(model, MODEL_VERSION);
    if (version != SCHEMA_VERSION)
        reader_damaged(reader, model.position, "the schema version is %" PRId32 ", and must be %d",
                       version, SCHEMA_VERSION);
    reader_enter(reader, "the list of operator codes");
    struct vector codes = table_vector(model, MODEL_OPERATOR_CODES, 4);
    reader_enter(reader, "the list of buffers");
    importer->buffer_tables = table_vector(model, MODEL_BUFFERS, 4);
    reader_enter(reader, "the main subgraph");
    struct table subgraph = vector_table(table_vector(model, MODEL_SUBGRAPHS, 4), 0, "subgraph");
    struct vector operators = table_vector(subgraph, SUBGRAPH_OPERATORS, 4);
    struct vector inputs = table_vector(subgraph, SUBGRAPH_INPUTS, 4);
    struct vector outputs = table_vector(subgraph, SUBGRAPH_OUTPUTS, 4);
    importer->tensor_tables = table_vector(subgraph, SUBGRAPH_TENSORS, 4);
    importer->tensors =
        import_alloc(importer, importer->tensor_tables.count, sizeof(struct model_tensor *));

    importer->reads_shapes = has_builtin(codes, BUILTIN_SHAPE);
    reader_enter(reader, "the list of inputs");
    import_inputs(importer, inputs, options);
    for (size_t i = 0; i < operators.count; i++)
        import_operator(importer, codes, operators, i);
    reader_enter(reader, "the list of outputs");
    import_outputs(importer, outputs);
    if (importer->unsupported_count)
        import_refuse_unsupported(importer);
    if (importer->refusal.code)
        reader_fail(reader, importer->refusal.code, "%s%s%s", importer->refusal.message,
                    importer->advice ? "; " : "", importer->advice ?: "");
}

static bool try_import(struct importer *importer, const struct import_options *options)
{
    if (setjmp(importer->reader.escape))
        return false;
    import_model(importer, options);
    return true;
}

struct graph *tflite_import(const uint8_t *file, size_t size, const struct import_options *options,
                            const struct graph_limits *limits, struct status *status)
{
    struct importer importer = {.reader = {.bytes = file, .size = size, .status = status},
                                .graph = graph_new(limits, status)};
    if (!importer.graph)
        return NULL;
    importer.graph->pool.cap = size + DESCRIPTION_BYTES;
    if (try_import(&importer, options) && graph_finish(importer.graph, status))
        return importer.graph;
    graph_free(importer.graph);
    return NULL;
}
