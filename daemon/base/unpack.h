// Decodes a protobuf message in bounded memory.
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "daemon/base/pool.h"

// Owns a decoded message. A small one needs no allocation.
struct message_memory {
    _Alignas(max_align_t) uint8_t first[2048];
    size_t first_used;
    struct pool rest;
    bool exhausted;
};

// NULL if the bytes are malformed, or would take `spare` bytes more than their own size.
void *message_decode(struct message_memory *memory, const ProtobufCMessageDescriptor *type,
                     const uint8_t *bytes, size_t size, size_t spare);
void message_memory_free(struct message_memory *memory);
