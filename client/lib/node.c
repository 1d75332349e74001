// Nodes and their parameters. All is found through protobuf-c's descriptors, so a new operator or
// parameter needs no code here.
#include <ctype.h>
#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/graph.h"

#define MEMBER(message, offset) ((void *)((char *)(message) + (offset)))

// For messages that say what would have been accepted.
struct name_list {
    char text[768];
};

static void name_list_add(struct name_list *list, const char *name)
{
    size_t length = strlen(list->text);
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? ", " : "", name);
    for (char *c = list->text + length; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
}

static struct name_list field_names(const ProtobufCMessageDescriptor *type, uint32_t flags)
{
    struct name_list list = {""};
    for (unsigned i = 0; i < type->n_fields; i++)
        if ((type->fields[i].flags & flags) == flags)
            name_list_add(&list, type->fields[i].name);
    return list;
}

__attribute__((format(printf, 3, 4))) static void node_fail(armcld_node *node, armcld_error code,
                                                            const char *format, ...)
{
    char text[ERROR_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (node->wire.name)
        failure_set(&node->graph->failure, code, "node '%s' (%s): %s", node->wire.name, node->op,
                    text);
    else
        failure_set(&node->graph->failure, code, "%s: %s", node->op, text);
}

armcld_node *armcld_graph_node(armcld_graph *graph, const char *op)
{
    if (!graph_is_open(graph))
        return NULL;
    const ProtobufCMessageDescriptor *type = &armcld__v1__node__descriptor;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(type, op);
    if (!field || !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) {
        failure_set(&graph->failure, ARMCLD_ERROR_UNSUPPORTED,
                    "unknown operator '%s'; the operators are %s", op,
                    field_names(type, PROTOBUF_C_FIELD_FLAG_ONEOF).text);
        return NULL;
    }

    const ProtobufCMessageDescriptor *params_type = field->descriptor;
    armcld_node *node = graph_new_message(graph, type, sizeof *node);
    ProtobufCMessage *params = graph_new_message(graph, params_type, params_type->sizeof_message);
    if (!node || !params ||
        !graph_append(graph, &graph->wire->nodes, &graph->wire->n_nodes, &node, sizeof(void *))) {
        free(node);
        free(params);
        return NULL;
    }
    node->graph = graph;
    node->op = field->name;
    node->params = params;
    node->wire.op_case = (Armcld__V1__Node__OpCase)field->id;
    memcpy(MEMBER(node, field->offset), &params, sizeof(void *));
    return node;
}

void armcld_node_set_name(armcld_node *node, const char *name)
{
    if (!node)
        return;
    free(node->wire.name);
    node->wire.name = graph_copy_text(node->graph, name);
}

static void node_add_port(armcld_node *node, Armcld__V1__Port ***ports, size_t *count,
                          const char *role, const armcld_tensor *tensor)
{
    armcld_graph *graph = node->graph;
    if (tensor->graph != graph) {
        node_fail(node, ARMCLD_ERROR_USAGE, "tensor '%s' belongs to another graph",
                  armcld_tensor_name(tensor));
        return;
    }
    Armcld__V1__Port *port = graph_new_message(graph, &armcld__v1__port__descriptor, sizeof *port);
    if (!port || !graph_append(graph, ports, count, &port, sizeof(void *))) {
        free(port);
        return;
    }
    port->role = graph_copy_text(graph, role);
    port->has_tensor = true;
    port->tensor = tensor->index;
}

void armcld_node_add_input(armcld_node *node, const char *role, armcld_tensor *tensor)
{
    if (node && tensor)
        node_add_port(node, &node->wire.inputs, &node->wire.n_inputs, role, tensor);
}

void armcld_node_add_output(armcld_node *node, const char *role, armcld_tensor *tensor)
{
    if (node && tensor)
        node_add_port(node, &node->wire.outputs, &node->wire.n_outputs, role, tensor);
}

static const ProtobufCFieldDescriptor *node_find_param(armcld_node *node, const char *param)
{
    if (!node)
        return NULL;
    const ProtobufCMessageDescriptor *type = node->params->descriptor;
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(type, param);
    if (!field)
        node_fail(node, ARMCLD_ERROR_PARAM, "unknown parameter '%s'; it takes %s", param,
                  type->n_fields ? field_names(type, 0).text : "none");
    return field;
}

// OUTPUT_STAGE_NONE of OutputStage is NONE: one word goes for each capital in the type's name.
static const char *enum_value_name(const ProtobufCEnumDescriptor *type, unsigned index)
{
    const char *name = type->values_by_name[index].name;
    for (const char *c = type->short_name; *c; c++)
        if (isupper((unsigned char)*c) && strchr(name, '_'))
            name = strchr(name, '_') + 1;
    return name;
}

static void node_refuse_enum(armcld_node *node, const ProtobufCFieldDescriptor *field,
                             const char *value)
{
    const ProtobufCEnumDescriptor *type = field->descriptor;
    struct name_list names = {""};
    for (unsigned i = 0; i < type->n_value_names; i++)
        name_list_add(&names, enum_value_name(type, i));
    node_fail(node,
              type == &armcld__v1__activation__descriptor ? ARMCLD_ERROR_ACTIVATION
                                                          : ARMCLD_ERROR_PARAM,
              "%s is '%s'; it must be one of %s", field->name, value, names.text);
}

// strcasecmp() depends on the application's locale, and Turkish has another capital i.
static bool equal_to_capitals(const char *text, const char *capitals)
{
    for (; *text && *capitals; text++, capitals++)
        if ((*text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text) != *capitals)
            return false;
    return *text == *capitals;
}

void armcld_node_set_enum(armcld_node *node, const char *param, const char *value)
{
    const ProtobufCFieldDescriptor *field = node_find_param(node, param);
    if (!field)
        return;
    if (field->type != PROTOBUF_C_TYPE_ENUM) {
        // A name given for `padding` is meant for `padding_mode`.
        char mode[64];
        snprintf(mode, sizeof mode, "%s_mode", param);
        field = protobuf_c_message_descriptor_get_field_by_name(node->params->descriptor, mode);
    }
    if (!field || field->type != PROTOBUF_C_TYPE_ENUM) {
        node_fail(node, ARMCLD_ERROR_PARAM, "%s is the text '%s'; it takes no text", param, value);
        return;
    }
    const ProtobufCEnumDescriptor *type = field->descriptor;
    for (unsigned i = 0; i < type->n_value_names; i++) {
        if (equal_to_capitals(value, enum_value_name(type, i))) {
            *(int *)MEMBER(node->params, field->offset) =
                type->values[type->values_by_name[i].index].value;
            *(protobuf_c_boolean *)MEMBER(node->params, field->quantifier_offset) = true;
            return;
        }
    }
    node_refuse_enum(node, field, value);
}

// A value as the caller gave it. Not every int64 is a double.
struct number {
    double real;
    bool whole;
    int64_t integer;
};

static struct number number_from_real(double real)
{
    bool whole = real >= -0x1p63 && real < 0x1p63 && (double)(int64_t)real == real;
    return (struct number){real, whole, whole ? (int64_t)real : 0};
}

static size_t field_item_size(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_SINT64 || field->type == PROTOBUF_C_TYPE_INT64 ? 8 : 4;
}

static bool node_store_number(armcld_node *node, const ProtobufCFieldDescriptor *field,
                              struct number number, void *item)
{
    int64_t min = INT32_MIN, max = INT32_MAX;
    if (field->type == PROTOBUF_C_TYPE_FLOAT) {
        float real = (float)number.real;
        if (__builtin_isinf(real) && !__builtin_isinf(number.real)) {
            node_fail(node, ARMCLD_ERROR_PARAM, "%s holds %g; a binary32 number is at most %g",
                      field->name, number.real, FLT_MAX);
            return false;
        }
        *(float *)item = real;
        return true;
    }
    if (field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_UINT32) {
        min = 0;
        max = field->type == PROTOBUF_C_TYPE_BOOL ? 1 : UINT32_MAX;
    } else if (field_item_size(field) == 8) {
        min = INT64_MIN;
        max = INT64_MAX;
    }
    if (!number.whole || number.integer < min || number.integer > max) {
        node_fail(node, ARMCLD_ERROR_PARAM,
                  "%s holds %.15g; it takes whole numbers from %lld to %lld", field->name,
                  number.real, (long long)min, (long long)max);
        return false;
    }
    if (field_item_size(field) == 8)
        *(int64_t *)item = number.integer;
    else
        *(uint32_t *)item = (uint32_t)number.integer;
    return true;
}

// One of `integers` and `reals` holds the values.
static void node_set_numbers(armcld_node *node, const char *param, size_t count,
                             const int64_t *integers, const double *reals)
{
    const ProtobufCFieldDescriptor *field = node_find_param(node, param);
    if (!field)
        return;
    if (count && !integers && !reals) {
        node_fail(node, ARMCLD_ERROR_USAGE, "the values of %s are NULL", param);
        return;
    }
    if (field->type == PROTOBUF_C_TYPE_ENUM) {
        node_refuse_enum(node, field, "a number");
        return;
    }

    char *items = MEMBER(node->params, field->offset);
    void *quantifier = MEMBER(node->params, field->quantifier_offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        void **array = MEMBER(node->params, field->offset);
        free(*array);
        *array = items = calloc(count ? count : 1, field_item_size(field));
        *(size_t *)quantifier = items ? count : 0;
        if (!items) {
            node_fail(node, ARMCLD_ERROR_OUT_OF_MEMORY, "the client is out of memory");
            return;
        }
    } else if (count == 1) {
        *(protobuf_c_boolean *)quantifier = true;
    } else {
        node_fail(node, ARMCLD_ERROR_PARAM, "%s has %zu values; it takes one", param, count);
        return;
    }

    for (size_t i = 0; i < count; i++) {
        struct number number = integers ? (struct number){(double)integers[i], true, integers[i]}
                                        : number_from_real(reals[i]);
        if (!node_store_number(node, field, number, items + i * field_item_size(field)))
            return;
    }
}

void armcld_node_set_int(armcld_node *node, const char *param, int64_t value)
{
    node_set_numbers(node, param, 1, &value, NULL);
}

void armcld_node_set_ints(armcld_node *node, const char *param, size_t count, const int64_t *values)
{
    node_set_numbers(node, param, count, values, NULL);
}

void armcld_node_set_float(armcld_node *node, const char *param, double value)
{
    node_set_numbers(node, param, 1, NULL, &value);
}

void armcld_node_set_floats(armcld_node *node, const char *param, size_t count,
                            const double *values)
{
    node_set_numbers(node, param, count, NULL, values);
}

// The public enums have the numbers of those on the wire. The daemon checks their range.
static void node_set_enum_number(armcld_node *node, const char *param, int value)
{
    const ProtobufCFieldDescriptor *field = node_find_param(node, param);
    if (!field)
        return;
    *(int *)MEMBER(node->params, field->offset) = value;
    *(protobuf_c_boolean *)MEMBER(node->params, field->quantifier_offset) = true;
}

void armcld_node_set_layout(armcld_node *node, armcld_layout layout)
{
    node_set_enum_number(node, "layout", (int)layout);
}

void armcld_node_set_padding_mode(armcld_node *node, armcld_padding_mode mode)
{
    node_set_enum_number(node, "padding_mode", (int)mode);
}

void armcld_node_set_activation(armcld_node *node, armcld_activation activation)
{
    node_set_enum_number(node, "activation", (int)activation);
}

void armcld_node_set_output_stage(armcld_node *node, armcld_output_stage stage)
{
    node_set_enum_number(node, "output_stage", (int)stage);
}

void armcld_node_set_convention(armcld_node *node, armcld_convention convention)
{
    node_set_enum_number(node, "convention", (int)convention);
}
