// A connection's name for a prepared graph or a region. Numbers are never reused and are looked up
// in the connection's own table, so another client's handle is simply unknown.
#pragma once

#include "daemon/server/model.h"
#include "daemon/server/region.h"

struct handle {
    uint64_t id;
    struct connection *connection;
    struct holding *holding; // of a graph; NULL for a region
    struct region region;
    struct charge slot;
    unsigned uses;           // by open requests
    struct request *release; // waits for those
};

// Takes over the caller's hold and charge, on success. NULL on failure.
struct handle *handle_add_graph(struct connection *connection, struct holding *holding,
                                struct charge *slot, struct status *status);

// The requests. On failure the caller replies.
bool handle_register_region(struct connection *connection, uint64_t id, struct status *status);
bool handle_release(struct connection *connection, uint64_t id, uint64_t handle_id,
                    struct status *status);

// The handle then lasts until handle_unuse, which also takes NULL. NULL on failure.
struct handle *handle_use_graph(struct connection *connection, uint64_t id, struct status *status);
struct handle *handle_use_range(struct connection *connection, const Armcld__V1__RegionRange *range,
                                struct status *status);
void handle_unuse(struct handle *handle);

void handles_free(struct connection *connection);
