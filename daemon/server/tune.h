// The Tune request.
#pragma once

#include "daemon/server/request.h"

// On failure the caller replies.
bool tune_begin(struct connection *connection, uint64_t id, const Armcld__V1__Tune *message,
                struct status *status);
// They can take minutes, which a shutdown does not wait for.
void tunes_stop(void);
