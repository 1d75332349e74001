#include "daemon/import/tflite/model.h"

#include <inttypes.h>

#include "daemon/import/tflite/formats.h"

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

struct model_file open_model(struct importer *importer)
{
    struct reader *reader = &importer->reader;
    struct model_file model;
    reader_enter(reader, "the header");
    require_identifier(reader);
    const struct table root = reader_root(reader);
    const int32_t version = table_int(root, MODEL_VERSION);
    if (version != SCHEMA_VERSION)
        reader_damaged(reader, root.position, "the schema version is %" PRId32 ", and must be %d",
                       version, SCHEMA_VERSION);
    reader_enter(reader, "the list of operator codes");
    model.codes = table_vector(root, MODEL_OPERATOR_CODES, 4);
    importer->code_names = import_alloc(importer, model.codes.count, sizeof(char *));
    reader_enter(reader, "the list of buffers");
    importer->buffer_tables = table_vector(root, MODEL_BUFFERS, 4);
    reader_enter(reader, "the main subgraph");
    model.subgraphs = table_vector(root, MODEL_SUBGRAPHS, 4);
    const struct table subgraph = vector_table(model.subgraphs, 0, "subgraph");
    model.operators = table_vector(subgraph, SUBGRAPH_OPERATORS, 4);
    model.inputs = table_vector(subgraph, SUBGRAPH_INPUTS, 4);
    model.outputs = table_vector(subgraph, SUBGRAPH_OUTPUTS, 4);
    importer->tensor_tables = table_vector(subgraph, SUBGRAPH_TENSORS, 4);
    importer->tensors =
        import_alloc(importer, importer->tensor_tables.count, sizeof(struct model_tensor *));
    return model;
}

struct operator_code read_operator_code(struct importer *importer, const struct model_file *model,
                                        struct table operator_table)
{
    const uint32_t index = (uint32_t)table_int(operator_table, OPERATOR_CODE);
    const struct table code = vector_table(model->codes, index, "operator code");
    const int32_t builtin = builtin_of(code);
    const char **name = &importer->code_names[index];
    if (!*name && builtin == BUILTIN_CUSTOM)
        *name = import_text(importer, table_vector(code, CODE_CUSTOM, 1));
    if (!*name)
        *name =
            builtin_name(builtin) ?: import_printf(importer, "builtin operator %" PRId32, builtin);
    return (struct operator_code){*name, builtin == BUILTIN_CUSTOM};
}

void visit_operators(struct importer *importer, const struct model_file *model, size_t first,
                     void (*visit)(struct importer *, struct operator_code, void *), void *context)
{
    size_t room = importer->reader.size / sizeof(uint32_t);
    for (size_t index = first; index < model->subgraphs.count; index++) {
        reader_enter(&importer->reader, "subgraph %zu", index);
        const struct vector operators = table_vector(
            vector_table(model->subgraphs, (int64_t)index, "subgraph"), SUBGRAPH_OPERATORS, 4);
        for (size_t i = 0; i < operators.count && room > 0; i++, room--) {
            const struct table table = vector_table(operators, (int64_t)i, "operator");
            visit(importer, read_operator_code(importer, model, table), context);
        }
    }
}
