// Inline tensors pass through regions of the server's own, so that the worker knows only ranges.
// Each belongs to one connection and is reused, so a steady client's run creates nothing.
#pragma once

#include "daemon/server/connection.h"
#include "daemon/server/region.h"

enum { STAGING_ALIGNMENT = 128 };

struct staging {
    struct region region;
    uint64_t used; // goes back to 0 when no run is left
    unsigned runs;
    LIST_ENTRY(staging) link;
};

// Finds `size` bytes, a multiple of the alignment, at *offset. NULL on failure.
struct staging *staging_take(struct connection *connection, uint64_t size, uint64_t *offset,
                             struct status *status);
void staging_return(struct connection *connection, struct staging *staging);
void stagings_free(struct connection *connection);
