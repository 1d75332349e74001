#include "client/cli/status_json.h"

#include "client/cli/session.h"
#include "client/cli/text.h"
#include "proto/armcld.pb-c.h"

static json_t *message_to_json(const ProtobufCMessage *message);

// NOLINTBEGIN(misc-no-recursion): no message type contains itself.
static json_t *value_to_json(const ProtobufCFieldDescriptor *field, const void *value)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return message_to_json(*(ProtobufCMessage *const *)value);
    case PROTOBUF_C_TYPE_STRING:
        return text_to_json(*(char *const *)value);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)value);
    case PROTOBUF_C_TYPE_UINT64:
        return json_integer(*(const uint64_t *)value > INT64_MAX ? INT64_MAX
                                                                 : *(const int64_t *)value);
    default:
        if (field->descriptor == &armcld__v1__priority__descriptor)
            return json_string(priority_name(*(const armcld_priority *)value));
        return json_integer(*(const uint32_t *)value);
    }
}

static json_t *message_to_json(const ProtobufCMessage *message)
{
    json_t *object = json_object();
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *member = (const char *)message + field->offset;
        if (field->label != PROTOBUF_C_LABEL_REPEATED) {
            json_object_set_new(object, field->name, value_to_json(field, member));
            continue;
        }
        // Every list in a Status holds strings or messages, and so is an array of pointers.
        json_t *list = json_array();
        const size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
        for (size_t j = 0; j < count; j++)
            json_array_append_new(list, value_to_json(field, *(void *const *const *)member + j));
        json_object_set_new(object, field->name, list);
    }
    return object;
}
// NOLINTEND(misc-no-recursion)

json_t *status_to_json(const armcld_status *status)
{
    size_t size;
    const void *bytes = armcld_status_bytes(status, &size);
    Armcld__V1__Status *message = armcld__v1__status__unpack(NULL, size, bytes);
    if (!message) {
        problem_set(ARMCLD_ERROR_PROTOCOL, "the daemon's status cannot be read");
        return NULL;
    }
    json_t *json = message_to_json(&message->base);
    armcld__v1__status__free_unpacked(message, NULL);
    return json;
}

json_t *status_fetch_json(armcld_client *client)
{
    CLEANUP(status_close) armcld_status *status = NULL;
    return check(armcld_status_get(client, &status)) ? status_to_json(status) : NULL;
}

unsigned long long member_number(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_true(member) ? 1 : (unsigned long long)json_integer_value(member);
}

const char *member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
