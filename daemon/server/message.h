// Building protobuf messages, decoding them in bounded memory, and mending their text.
#pragma once

#include <stdbool.h>

#include "daemon/base/pool.h"
#include "proto/worker.pb-c.h"

// Sets an optional scalar.
#define SET(message, field, value) ((message).has_##field = true, (message).field = (value))

#define REPLY(KIND, field, value)                                                                  \
    ((Armcld__V1__Reply){.base.descriptor = &armcld__v1__reply__descriptor,                        \
                         .kind_case = ARMCLD__V1__REPLY__KIND_##KIND,                              \
                         .field = (value)})
#define COMMAND(KIND, field, value)                                                                \
    ((Armcld__Worker__Command){.base.descriptor = &armcld__worker__command__descriptor,            \
                               .kind_case = ARMCLD__WORKER__COMMAND__KIND_##KIND,                  \
                               .field = (value)})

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

// Other protobuf libraries refuse a whole message for one string that is not UTF-8.
void message_make_utf8(ProtobufCMessage *message);
