// Bytes to a Graph message in which every field and enum value is known.
#pragma once

#include "daemon/base/unpack.h"
#include "daemon/ops/registry.h"

// The message lives in `memory`. NULL on failure.
Armcld__V1__Graph *graph_decode(struct message_memory *memory, const void *bytes, size_t size,
                                const struct graph_limits *limits, struct status *status);

// Refuses unknown fields and enum values in a message and those inside it.
bool message_is_known(const ProtobufCMessage *message, struct status *status);

// NULL if the operator is unknown.
const struct op *node_op(const Armcld__V1__Node *message);
// Of a node whose operator is known.
const void *node_params(const Armcld__V1__Node *message);
