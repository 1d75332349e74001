#include "client/lib/field.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static struct field_value value_read(ProtobufCType type, const void *member)
{
    switch (type) {
    case PROTOBUF_C_TYPE_STRING:
        return (struct field_value){.text = *(char *const *)member ? *(char *const *)member : ""};
    case PROTOBUF_C_TYPE_UINT64:
        return (struct field_value){.number = *(const uint64_t *)member};
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_BOOL:
    case PROTOBUF_C_TYPE_ENUM:
        return (struct field_value){.number = *(const uint32_t *)member};
    default:
        return (struct field_value){0};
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

struct field_value field_at(const ProtobufCMessage *message, const char *path)
{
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
                return (struct field_value){.number = count};
            char *end;
            unsigned long index = strtoul(part, &end, 10);
            if (*end || index >= count)
                break;
            member = *(void *const *const *)member + index;
        }
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            return *path ? (struct field_value){0} : value_read(field->type, member);
        message = *(ProtobufCMessage *const *)member;
    }
    return (struct field_value){0};
}
