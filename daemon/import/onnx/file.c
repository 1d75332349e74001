#include "daemon/import/onnx/file.h"

#include <string.h>

#include "daemon/base/util.h"

enum {
    MAX_DEPTH = 48,   // of messages; a subgraph takes three
    FIELD_BYTES = 64, // about what protobuf-c notes down for each field
    EXTERNAL_FILES = 50001,
    FILE_LOCATION = 1,
    FILE_DATA = 2,
};

struct survey {
    const uint8_t *start;
    size_t bytes; // that the messages will take, without their strings and numbers
    struct status *status;
};

static bool damaged(const struct survey *survey, struct wire at,
                    const ProtobufCMessageDescriptor *type, const char *fault)
{
    return status_fail(survey->status, STATUS_MODEL,
                       "the ONNX model is damaged at byte offset %td, in a %s: %s",
                       at.bytes - survey->start, type->short_name, fault);
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_DEPTH
static bool measure(struct survey *survey, struct wire message,
                    const ProtobufCMessageDescriptor *type, int depth)
{
    if (depth > MAX_DEPTH)
        return status_fail(survey->status, STATUS_LIMIT,
                           "the model's subgraphs or types are nested more than %d messages deep "
                           "at byte offset %td, which is the limit",
                           MAX_DEPTH, message.bytes - survey->start);
    uint64_t seen = 0;
    survey->bytes += type->sizeof_message;
    for (struct wire_field field; wire_next(&message, &field);) {
        if ((survey->bytes += FIELD_BYTES) > ONNX_DESCRIPTION_BYTES)
            return status_fail(
                survey->status, STATUS_LIMIT,
                "the model has too many parts; the limit for reading them is %d MiB of memory",
                ONNX_DESCRIPTION_BYTES >> 20);
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, field.number);
        if (!known || known->type != PROTOBUF_C_TYPE_MESSAGE || !field.content.bytes)
            continue;
        // protobuf-c would merge the two, in time and memory that grow with the square.
        const uint64_t bit = (uint64_t)(known->label != PROTOBUF_C_LABEL_REPEATED)
                             << (known - type->fields) % 64;
        if (seen & bit)
            return damaged(survey, field.content, type, "a part that may come once comes twice");
        seen |= bit;
        if (!measure(survey, field.content, known->descriptor, depth + 1))
            return false;
    }
    return !message.size ||
           damaged(survey, message, type, "a field is malformed, or the file is cut short");
}

bool onnx_file_open(struct onnx_file *file, struct wire bytes, struct message_memory *memory,
                    struct status *status)
{
    struct wire rest = bytes;
    struct wire_field field;
    for (file->attached = rest; wire_next(&rest, &field) && field.number != EXTERNAL_FILES;)
        file->attached = rest;
    if (file->attached.size == rest.size)
        file->attached.size = 0;
    bytes.size -= file->attached.size;

    const ProtobufCMessageDescriptor *type = &onnx__model_proto__descriptor;
    if (!measure(&(struct survey){bytes.bytes, 0, status}, bytes, type, 0))
        return false;
    // Small integers grow as they are unpacked.
    file->model = message_decode(memory, type, bytes.bytes, bytes.size,
                                 bytes.size + 2 * (size_t)ONNX_DESCRIPTION_BYTES);
    if (memory->exhausted)
        return status_fail(status, STATUS_LIMIT,
                           "the model's numbers need more than twice its size and %d MiB of "
                           "memory, which is the limit",
                           ONNX_DESCRIPTION_BYTES >> 19);
    if (!file->model)
        return status_fail(status, STATUS_MODEL,
                           "the ONNX model is damaged: a field has the wrong type");
    return file->model->graph ||
           status_fail(status, STATUS_MODEL,
                       "the ONNX model has no graph; the file may be cut short");
}

bool onnx_next_external(struct wire *attached, struct wire *location, struct wire *data)
{
    struct wire_field file;
    if (!wire_next(attached, &file))
        return false;
    *location = *data = (struct wire){(const uint8_t *)"", 0};
    for (struct wire_field field;
         file.number == EXTERNAL_FILES && wire_next(&file.content, &field);)
        if (field.content.bytes && field.number <= FILE_DATA)
            *(field.number == FILE_LOCATION ? location : data) = field.content;
    return true;
}
