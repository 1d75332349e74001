// Reads a reply's fields by path, so that a new field needs no new function.
#pragma once

#include <protobuf-c/protobuf-c.h>

struct field_value {
    uint64_t number;
    const char *text;
};

// Every list in the message must hold strings or messages. An unknown path gives zeros.
struct field_value field_at(const ProtobufCMessage *message, const char *path);
