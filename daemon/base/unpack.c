#include "daemon/base/unpack.h"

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
