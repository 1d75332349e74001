// A connection's name for a prepared graph or a region. Numbers are never reused and are looked up
// in the connection's own table, so another client's handle is simply unknown.
#pragma once

#include "daemon/server/follower.h"
#include "daemon/server/region.h"

struct handle {
    uint64_t id;
    struct connection *connection;
    // Of a graph; NULL for a region. A follower may replace it, so a request shares it for itself.
    struct holding *holding;
    struct follower *follower; // if it was made from a named model
    char title[MAX_NAME_BYTES + 1];
    uint64_t runs, device_ns, missed_deadlines;
    LIST_ENTRY(handle) titled_link;
    struct region region;
    struct charge slot;
    unsigned uses;           // by open requests
    struct request *release; // waits for those
};

// Takes over the caller's hold and charge, on success. NULL on failure.
struct handle *handle_add_graph(struct connection *connection, struct holding *holding,
                                const char *title, struct charge *slot, struct status *status);
// For one that no request uses.
void handle_free(struct handle *handle);

// The requests. On failure the caller replies.
bool handle_register_region(struct connection *connection, uint64_t id, struct status *status);
bool handle_release(struct connection *connection, uint64_t id, uint64_t handle_id,
                    struct status *status);

// The handle then lasts until handle_unuse, which also takes NULL. NULL on failure.
struct handle *handle_use_graph(struct connection *connection, uint64_t id, struct status *status);
struct handle *handle_use_range(struct connection *connection, const Armcld__V1__RegionRange *range,
                                bool is_run_input, struct status *status);
void handle_unuse(struct handle *handle);

void handles_free(struct connection *connection);
