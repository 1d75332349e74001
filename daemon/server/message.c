#include "daemon/server/message.h"

#include "daemon/base/text.h"
#include "daemon/base/util.h"

static void *allocate(void *context, size_t size)
{
    struct message_memory *memory = context;
    if (size <= sizeof(memory->first) - memory->first_used) {
        void *bytes = memory->first + memory->first_used;
        memory->first_used += (size_t)round_up((int64_t)size, _Alignof(max_align_t));
        return bytes;
    }
    void *bytes = pool_alloc(&memory->rest, size, 1);
    memory->exhausted |= !bytes;
    return bytes;
}

static void free_later(void *context, void *bytes)
{
    (void)context;
    (void)bytes;
}

void *message_decode(struct message_memory *memory, const ProtobufCMessageDescriptor *type,
                     const uint8_t *bytes, size_t size, size_t spare)
{
    memory->first_used = 0;
    memory->rest = (struct pool){.cap = size + spare};
    memory->exhausted = false;
    ProtobufCAllocator allocator = {allocate, free_later, memory};
    return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

void message_memory_free(struct message_memory *memory)
{
    pool_free(&memory->rest);
}

// NOLINTNEXTLINE(misc-no-recursion): no message type contains itself
void message_make_utf8(ProtobufCMessage *message)
{
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        const void *quantifier = (char *)message + field->quantifier_offset;
        void **values = (void **)((char *)message + field->offset);
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)quantifier;
            values = *values;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)quantifier == field->id;
        }
        for (size_t j = 0; j < count; j++) {
            if (field->type == PROTOBUF_C_TYPE_STRING)
                text_make_utf8(values[j]);
            else
                message_make_utf8(values[j]);
        }
    }
}
