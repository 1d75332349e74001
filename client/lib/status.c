// The daemon's status, read by path, so that a new field needs no new function.
#include <stdlib.h>
#include <string.h>

#include "client/lib/client.h"

struct armcld_status {
    Armcld__V1__Reply *reply;
    size_t size;
    uint8_t bytes[];
};

static armcld_error status_fetch(armcld_client *client, Armcld__V1__Request *message,
                                 armcld_status **status)
{
    *status = NULL;
    Armcld__V1__Reply *reply;
    armcld_error error = client_call(client, message, -1, ARMCLD__V1__REPLY__KIND_STATUS, &reply);
    if (error)
        return error;
    *status = malloc(sizeof **status + armcld__v1__status__get_packed_size(reply->status));
    if (!*status) {
        armcld__v1__reply__free_unpacked(reply, NULL);
        return error_no_memory();
    }
    (*status)->reply = reply;
    (*status)->size = armcld__v1__status__pack(reply->status, (*status)->bytes);
    return ARMCLD_OK;
}

armcld_error armcld_status_get(armcld_client *client, armcld_status **status)
{
    Armcld__V1__StatusQuery query = ARMCLD__V1__STATUS_QUERY__INIT;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_STATUS;
    message.status = &query;
    return status_fetch(client, &message, status);
}

armcld_error armcld_self_test(armcld_client *client, armcld_status **status)
{
    Armcld__V1__SelfTest test = ARMCLD__V1__SELF_TEST__INIT;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_SELF_TEST;
    message.self_test = &test;
    return status_fetch(client, &message, status);
}

void armcld_status_free(armcld_status *status)
{
    if (status)
        armcld__v1__reply__free_unpacked(status->reply, NULL);
    free(status);
}

const void *armcld_status_bytes(const armcld_status *status, size_t *size)
{
    *size = status->size;
    return status->bytes;
}

struct value {
    uint64_t number;
    const char *text;
};

static struct value value_read(ProtobufCType type, const void *member)
{
    switch (type) {
    case PROTOBUF_C_TYPE_STRING:
        return (struct value){.text = *(char *const *)member ? *(char *const *)member : ""};
    case PROTOBUF_C_TYPE_UINT64:
        return (struct value){.number = *(const uint64_t *)member};
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_BOOL:
    case PROTOBUF_C_TYPE_ENUM:
        return (struct value){.number = *(const uint32_t *)member};
    default:
        return (struct value){0};
    }
}

// Copies the path's first part to `part` and moves past it. False at the end of the path.
static bool path_next(const char **path, char *part, size_t capacity)
{
    size_t length = strcspn(*path, ".");
    if (length == 0 || length >= capacity)
        return false;
    memcpy(part, *path, length);
    part[length] = '\0';
    *path += length + ((*path)[length] == '.');
    return true;
}

// Every list in a Status holds strings or messages, and so is an array of pointers.
static struct value status_find(const armcld_status *status, const char *path)
{
    const ProtobufCMessage *message = &status->reply->status->base;
    char part[64];
    while (message && path_next(&path, part, sizeof part)) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(message->descriptor, part);
        if (!field)
            break;
        const void *member = (const char *)message + field->offset;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            size_t count = *(const size_t *)((const char *)message + field->quantifier_offset);
            if (!path_next(&path, part, sizeof part))
                return (struct value){.number = count};
            char *end;
            unsigned long index = strtoul(part, &end, 10);
            if (*end || index >= count)
                break;
            member = *(void *const *const *)member + index;
        }
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            return *path ? (struct value){0} : value_read(field->type, member);
        message = *(ProtobufCMessage *const *)member;
    }
    return (struct value){0};
}

uint64_t armcld_status_number(const armcld_status *status, const char *path)
{
    return status_find(status, path).number;
}

const char *armcld_status_text(const armcld_status *status, const char *path)
{
    return status_find(status, path).text;
}
