// Walks a model's main subgraph, from its inputs through its operators to its outputs.
#include "daemon/import/tflite/tflite.h"

#include "daemon/graph/edit.h"
#include "daemon/import/tflite/inputs.h"
#include "daemon/import/tflite/model.h"
#include "daemon/import/tflite/operators.h"
#include "daemon/import/tflite/refusal.h"

static bool has_builtin(struct vector codes, int32_t builtin)
{
    for (size_t i = 0; i < codes.count; i++)
        if (builtin_of(vector_table(codes, (int64_t)i, "operator code")) == builtin)
            return true;
    return false;
}

// NULL, and noted, if the operator is not supported.
static const struct translation *identify_operator(struct importer *importer,
                                                   struct operator_code code)
{
    const struct translation *translation = find_translation(code.name, code.is_custom);
    if (!translation)
        note_unsupported_operator(importer, code.name, code.is_custom);
    return translation;
}

static void survey_operator(struct importer *importer, struct operator_code code, void *context)
{
    (void)context;
    identify_operator(importer, code);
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
    // Every operator has a first input.
    for (size_t i = 0; i == 0 || i < translation->least_inputs; i++)
        if (i >= operation->input_count || !operation->inputs[i])
            reader_damaged(reader, position, "its input %zu is missing", i);
    if (operation->input_count > translation->most_inputs)
        reader_damaged(reader, position, "it has %zu inputs, but takes at most %zu",
                       operation->input_count, translation->most_inputs);
    size_t outputs = translation->outputs ?: (size_t)max64((int64_t)operation->output_count, 1);
    if (operation->output_count != outputs)
        reader_damaged(reader, position, "it has %zu outputs, but needs %zu",
                       operation->output_count, outputs);
}

static bool are_tensors_supported(struct operation *operation)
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
    return require_type(operation, operation->inputs[0], translation->types);
}

static void import_operator(struct importer *importer, const struct model_file *model, size_t index)
{
    struct reader *reader = &importer->reader;
    reader_enter(reader, "operator %zu", index);
    struct table table = vector_table(model->operators, (int64_t)index, "operator");
    const struct translation *translation =
        identify_operator(importer, read_operator_code(importer, model, table));
    if (translation)
        reader_enter(reader, "operator %zu (%s)", index, translation->name);

    struct operation operation = {.importer = importer, .translation = translation, .table = table};
    operation.inputs = read_operands(&operation, OPERATOR_INPUTS, &operation.input_count);
    operation.outputs = read_operands(&operation, OPERATOR_OUTPUTS, &operation.output_count);
    bool is_batched = false, is_fixed = true;
    for (size_t i = 0; i < operation.input_count; i++) {
        const struct model_tensor *input = operation.inputs[i];
        is_batched |= input && input->is_batched;
        is_fixed &= !input || !input->is_computed || input->is_fixed;
    }
    for (size_t i = 0; i < operation.output_count; i++) {
        operation.outputs[i]->is_computed = true;
        operation.outputs[i]->is_batched = is_batched;
        operation.outputs[i]->is_fixed = is_fixed;
    }
    if (!translation)
        return;

    require_operands(&operation);
    // Options of another operator's kind count as none, as they do for the interpreter.
    operation.options = (struct table){.reader = reader, .position = table.position};
    if (translation->options &&
        table_byte(table, OPERATOR_OPTIONS_TYPE) == (int)translation->options)
        operation.options = table_child(table, OPERATOR_OPTIONS);
    operation.name = import_printf(importer, "%s_%zu", translation->name, index);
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

static void import_model(struct importer *importer, const struct import_options *options)
{
    struct reader *reader = &importer->reader;
    const struct model_file model = open_model(importer);
    importer->reads_shapes = has_builtin(model.codes, BUILTIN_SHAPE);
    reader_enter(reader, "the list of inputs");
    import_inputs(importer, model.inputs, options);
    for (size_t i = 0; i < model.operators.count; i++)
        import_operator(importer, &model, i);
    reader_enter(reader, "the list of outputs");
    import_outputs(importer, model.outputs);
    if (importer->unsupported_count) {
        // The others matter only to a model that calls them, and every such model is refused.
        visit_operators(importer, &model, 1, survey_operator, NULL);
        import_refuse_unsupported(importer);
    }
    if (importer->refusal.code)
        reader_fail(reader, importer->refusal.code, "%s%s%s", importer->refusal.message,
                    importer->advice ? "; " : "", importer->advice ?: "");
    graph_drop_unused(importer->graph);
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
    struct importer importer;
    if (!importer_init(&importer, file, size, limits, status))
        return NULL;
    if (try_import(&importer, options) && graph_finish(importer.graph, status))
        return importer.graph;
    graph_free(importer.graph);
    return NULL;
}
