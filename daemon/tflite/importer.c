// What the translations of all operators share: memory, nodes, parameters and the list of
// unsupported parts.
#include "daemon/tflite/importer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/text.h"

enum { MAX_TEXT = 160 };

void *import_alloc(struct importer *importer, size_t count, size_t size)
{
    void *memory = pool_alloc(&importer->pool, count, size);
    if (!memory)
        reader_fail(&importer->reader, STATUS_LIMIT,
                    "in %s: the model has too many parts; the limit for reading it is %zu bytes of "
                    "memory, its size and 32 MiB",
                    importer->reader.place, importer->pool.cap);
    return memory;
}

char *import_text(struct importer *importer, struct vector text)
{
    size_t length = text.count < MAX_TEXT ? text.count : MAX_TEXT;
    char *copy = import_alloc(importer, length + 1, 1);
    memcpy(copy, vector_bytes(text), length);
    for (size_t i = 0; i < length; i++)
        if (!copy[i])
            copy[i] = '?';
    text_make_printable(copy, '?');
    return copy;
}

void import_unsupported(struct importer *importer, const char *format, ...)
{
    char text[sizeof(importer->unsupported[0].text)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);

    size_t i = 0;
    while (i < importer->unsupported_count && strcmp(importer->unsupported[i].text, text) != 0)
        i++;
    if (i == MAX_UNSUPPORTED) {
        importer->unsupported_overflowed = true;
        return;
    }
    if (i == importer->unsupported_count)
        memcpy(importer->unsupported[importer->unsupported_count++].text, text, sizeof(text));
    importer->unsupported[i].count++;
}

void import_refuse_unsupported(struct importer *importer)
{
    char list[sizeof(importer->reader.status->message) - 64] = "";
    size_t length = 0;
    size_t i = 0;
    for (; i < importer->unsupported_count; i++) {
        char count[32] = "";
        if (importer->unsupported[i].count > 1)
            snprintf(count, sizeof(count), " (%zu times)", importer->unsupported[i].count);
        if (length + strlen(importer->unsupported[i].text) + strlen(count) + 3 > sizeof(list))
            break;
        length += (size_t)snprintf(list + length, sizeof(list) - length, "%s%s%s", i ? "; " : "",
                                   importer->unsupported[i].text, count);
    }
    bool is_cut = i < importer->unsupported_count || importer->unsupported_overflowed;
    reader_fail(&importer->reader, STATUS_UNSUPPORTED, "the model has unsupported parts: %s%s",
                list, is_cut ? "; and more" : "");
}

void import_append(struct importer *importer, struct pointer_list *list, void *item)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : 64;
        void **items = import_alloc(importer, list->capacity, sizeof(*items));
        for (size_t i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = item;
}

// The role "inputs" repeats.
static Armcld__V1__Port **make_ports(struct importer *importer, const char *const *roles,
                                     struct model_tensor **tensors, size_t tensor_count,
                                     size_t *port_count)
{
    bool repeats = strcmp(roles[0], "inputs") == 0;
    Armcld__V1__Port **ports = import_alloc(importer, tensor_count, sizeof(Armcld__V1__Port *));
    for (size_t i = 0; i < tensor_count && (repeats || roles[i]); i++) {
        if (!tensors[i])
            continue;
        Armcld__V1__Port *port = import_alloc(importer, 1, sizeof(*port));
        armcld__v1__port__init(port);
        port->role = (char *)roles[repeats ? 0 : i];
        port->has_tensor = true;
        port->tensor = tensor_id(importer, tensors[i]);
        ports[(*port_count)++] = port;
    }
    return ports;
}

static const char *const sole_output[] = {"output", NULL};

void *add_node(struct operation *operation, const char *const *output_roles)
{
    struct importer *importer = operation->importer;
    Armcld__V1__Node *node = import_alloc(importer, 1, sizeof(*node));
    armcld__v1__node__init(node);
    node->name = operation->name;
    node->inputs = make_ports(importer, operation->translation->roles, operation->inputs,
                              operation->input_count, &node->n_inputs);
    node->outputs = make_ports(importer, output_roles ? output_roles : sole_output,
                               operation->outputs, operation->output_count, &node->n_outputs);
    import_append(importer, &importer->graph_nodes, node);

    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
        &armcld__v1__node__descriptor, operation->translation->op);
    const ProtobufCMessageDescriptor *type = field->descriptor;
    void *params = import_alloc(importer, 1, type->sizeof_message);
    protobuf_c_message_init(type, params);
    node->op_case = field->id;
    *(void **)((char *)node + field->offset) = params;
    return params;
}

void *add_step(struct operation *operation, const char *op, struct model_tensor *input,
               struct model_tensor *output)
{
    struct operation step = *operation;
    step.translation = &(struct translation){.op = op, .roles = {"input"}};
    step.inputs = &input;
    step.outputs = &output;
    step.input_count = step.output_count = 1;
    return add_node(&step, NULL);
}

bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count)
{
    struct importer *importer = operation->importer;
    const struct model_tensor *tensor = operation->inputs[input];
    const char *name = operation->translation->name;
    struct vector data;
    if (tensor->obstacle || (tensor->type != TYPE_INT32 && tensor->type != TYPE_INT64)) {
        import_unsupported(importer, "%s with parameters that are not plain int32 or int64", name);
        return false;
    }
    if (!constant_data(importer, tensor, &data)) {
        import_unsupported(importer, "%s with parameters that are computed at run time", name);
        return false;
    }
    if (data.count > most) {
        import_unsupported(importer, "%s with more than %d dimensions", name, MODEL_MAX_RANK);
        return false;
    }
    *count = data.count;
    for (size_t i = 0; i < data.count; i++)
        values[i] = vector_integer(data, i);
    return true;
}

// Values saturate, and so stay out of range.
int32_t *copy_int32(struct importer *importer, const int64_t *values, size_t count)
{
    int32_t *copy = import_alloc(importer, count, sizeof(*copy));
    for (size_t i = 0; i < count; i++)
        copy[i] = (int32_t)clamp64(values[i], INT32_MIN, INT32_MAX);
    return copy;
}

int64_t *copy_int64(struct importer *importer, const int64_t *values, size_t count)
{
    return memcpy(import_alloc(importer, count, sizeof(*values)), values, count * sizeof(*values));
}

void require_batch_untouched(struct operation *operation, int64_t axis)
{
    const struct model_tensor *input = operation->inputs[0];
    if (operation->outputs[0]->is_batched && (axis == 0 || axis == -(int64_t)input->rank))
        import_unsupported(operation->importer,
                           "batch size %" PRId64 ", because %s works along the batch axis",
                           operation->importer->batch, operation->translation->name);
}
