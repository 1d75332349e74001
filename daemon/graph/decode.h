// Bytes to a Graph message in which every field and enum value is known.
#pragma once

#include "daemon/graph/unpack.h"
#include "daemon/ops/op.h"

// The message lives in `memory`. NULL on failure.
Armcld__V1__Graph *graph_decode(struct message_memory *memory, const void *bytes, size_t size,
                                const struct graph_limits *limits, struct status *status);

// Refuses unknown fields and enum values in a message and those inside it.
bool message_is_known(const ProtobufCMessage *message, struct status *status);
