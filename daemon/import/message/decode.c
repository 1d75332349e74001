#include "daemon/import/message/decode.h"

#include <inttypes.h>

Armcld__V1__Graph *graph_decode(struct message_memory *memory, const void *bytes, size_t size,
                                const struct graph_limits *limits, struct status *status)
{
    // Tiny fields can decode to a hundred times their size, so structure has a budget of its own.
    enum { BYTES_PER_NODE = 8192, SLACK_BYTES = 1 << 20 };
    int64_t spare = (int64_t)size + min64(limits->nodes, INT32_MAX) * BYTES_PER_NODE + SLACK_BYTES;
    Armcld__V1__Graph *graph = message_decode(memory, &armcld__v1__graph__descriptor, bytes, size,
                                              (size_t)min64(spare, PTRDIFF_MAX));

    if (memory->exhausted)
        status_set(status, STATUS_LIMIT,
                   "the graph has more parts than the limit graph_nodes allows, %" PRId64,
                   limits->nodes);
    else if (!graph)
        status_set(status, STATUS_PROTOCOL, "the %zu bytes are not a serialized Graph", size);
    else if ((int64_t)graph->n_nodes > limits->nodes)
        status_set(status, STATUS_LIMIT,
                   "the graph has %zu nodes; the limit graph_nodes is %" PRId64, graph->n_nodes,
                   limits->nodes);
    else if (graph->base.n_unknown_fields)
        message_is_known(&graph->base, status);
    else
        return graph;
    return NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): no message type contains itself
bool message_is_known(const ProtobufCMessage *message, struct status *status)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (message->n_unknown_fields)
        return status_fail(
            status, STATUS_UNSUPPORTED,
            "field %u of %s is unknown to this daemon, and ignoring it could change the result",
            message->unknown_fields[0].tag, type->short_name);

    for (unsigned index = 0; index < type->n_fields; index++) {
        const ProtobufCFieldDescriptor *field = &type->fields[index];
        const void *member = (const char *)message + field->offset;
        const void *quantifier = (const char *)message + field->quantifier_offset;
        if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
            *(const uint32_t *)quantifier != field->id)
            continue;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)quantifier;
            member = *(const void *const *)member;
        }
        for (size_t i = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && i < count; i++) {
            const ProtobufCMessage *inner = ((const ProtobufCMessage *const *)member)[i];
            if (inner && !message_is_known(inner, status))
                return false;
        }
        for (size_t i = 0; field->type == PROTOBUF_C_TYPE_ENUM && i < count; i++) {
            int value = ((const int *)member)[i];
            if (protobuf_c_enum_descriptor_get_value(field->descriptor, value))
                continue;
            enum status_code code =
                field->descriptor == &armcld__v1__activation__descriptor ? STATUS_ACTIVATION
                : field->descriptor == &armcld__v1__dtype__descriptor    ? STATUS_DTYPE
                                                                         : STATUS_PARAM;
            return status_fail(status, code, "%s is %d, which is not one of its values",
                               field->name, value);
        }
    }
    return true;
}

static const ProtobufCFieldDescriptor *op_field(const Armcld__V1__Node *message)
{
    return protobuf_c_message_descriptor_get_field(message->base.descriptor, message->op_case);
}

const struct op *node_op(const Armcld__V1__Node *message)
{
    return op_field(message) ? op_find(op_field(message)->name) : NULL;
}

const void *node_params(const Armcld__V1__Node *message)
{
    return *(const void *const *)((const char *)message + op_field(message)->offset);
}
