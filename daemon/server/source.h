// Validate and prepare: a graph or a model arrives, is checked beside the loop, and for a prepare
// becomes a handle.
#pragma once

#include "daemon/server/connection.h"

// On failure the caller replies.
bool source_begin(struct connection *connection, uint64_t id, const Armcld__V1__Source *message,
                  bool is_prepare, struct status *status);
// Starts those that waited for a named model to be read.
void sources_follow_catalog(void);
