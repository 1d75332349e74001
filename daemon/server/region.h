// Shared memory that the worker can reach: a client's memfd or dma-buf, or the server's own memfd.
#pragma once

#include "daemon/server/connection.h"
#include "proto/armcld.pb-c.h"

struct region {
    uint64_t id; // the worker's name for it
    int fd;
    uint64_t size;
    bool is_dma_buf;
    uint8_t *bytes;      // only the server's own are mapped here
    uint64_t generation; // of the worker that has it
    struct supervisor *supervisor;
    struct user *user;
    struct charge descriptor, memory;
};

// Takes the descriptor, also on failure.
bool region_adopt(struct region *region, const struct connection *connection, int fd,
                  struct status *status);
bool region_create(struct region *region, const struct connection *connection, uint64_t size,
                   struct status *status);
void region_clear(struct region *region);

// Passes the region to the worker, which must be up, unless it has it.
void region_share(struct region *region);
