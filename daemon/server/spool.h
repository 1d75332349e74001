// Inline tensors pass through regions of the server's own, so that the worker knows only ranges.
// Each belongs to one connection and is reused, so a steady client's run creates nothing. A
// large one that lies unused for some seconds is given back.
#pragma once

#include "daemon/server/connection.h"
#include "daemon/server/region.h"

enum { SPOOL_ALIGNMENT = 128 };

struct spool {
    struct region region;
    uint64_t used; // goes back to 0 when no run is left
    unsigned runs;
    bool is_stale; // no run has used it since the last sweep
    LIST_ENTRY(spool) link;
};

void spools_start(void);

// Finds `size` bytes, a multiple of the alignment, at *offset. NULL on failure.
struct spool *spool_take(struct connection *connection, uint64_t size, uint64_t *offset,
                         struct status *status);
void spool_return(struct connection *connection, struct spool *spool);
void spools_free(struct connection *connection);
