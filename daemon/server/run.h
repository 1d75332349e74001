// A run: its tensors are checked and spooled, the worker gets ranges, and the outputs go back.
#pragma once

#include "daemon/server/connection.h"

// On failure the caller replies.
bool run_begin(struct connection *connection, uint64_t id, const Armcld__V1__Run *message,
               struct status *status);

// Queues the next chunks of finished runs' outputs, if the socket has taken the last ones.
void runs_stream(struct connection *connection);
