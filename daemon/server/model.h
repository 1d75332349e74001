// A prepared graph, shared by all clients that sent the same bytes with the same options. It
// outlives workers: each new one is given the graph again.
#pragma once

#include "daemon/server/checked_graph.h"
#include "daemon/server/request.h"
#include "daemon/server/supervisor.h"
#include "daemon/targets/table.h"

struct model_options {
    const char *variants[VARIANT_END]; // the table's own strings
    size_t variant_count;
    bool fuse, share_memory;
    Armcld__V1__Precision precision;
};

// Waits for a model to be on the device.
struct waiter {
    struct model *model; // NULL unless it waits
    // `error` is NULL on success.
    void (*ready)(struct waiter *waiter, const struct status *error);
    void (*progress)(struct waiter *waiter, Armcld__V1__Progress *progress); // may be NULL
    TAILQ_ENTRY(waiter) link;
};

struct model {
    uint64_t id; // the worker's name for it
    struct supervisor *supervisor;
    struct checked_graph *graph;
    struct model_options options;
    LIST_HEAD(, holding) holdings;
    TAILQ_HEAD(, waiter) waiters;

    struct call call;
    struct holding *calling;  // keeps the model, and its charges, while the worker prepares it
    struct holding *visiting; // keeps it during models_follow_worker
    uint64_t generation;      // of the worker that has it
    unsigned lost_prepares;   // one that it is blamed for counts as several
    bool outdated;            // it is taking up a tuning, so new prepares do not share it

    // From the last prepare that succeeded.
    bool has_facts;
    const char *variants[VARIANT_END];
    size_t variant_count;
    uint32_t programs, dispatches;
    uint64_t device_bytes, charged_bytes, choices;
    bool tuned;
    TAILQ_ENTRY(model) link;
};

// One user's share in a model. It is charged once, however many of the user's clients hold it.
struct holding {
    struct model *model;
    struct user *user;
    unsigned holds;
    Armcld__V1__Priority priority; // of the client that asked for it last
    struct charge descriptor, source_bytes, device_bytes, spare_bytes;
    LIST_ENTRY(holding) link;
};

bool model_options_read(struct model_options *options, const Armcld__V1__PrepareOptions *message,
                        struct status *status);

// A model that is very likely the same; checked_graph_equal decides. Or NULL.
struct model *model_find_alike(const struct checked_graph *graph,
                               const struct model_options *options);
// Takes the graph, also on failure. These return NULL on failure.
struct holding *model_new(struct supervisor *supervisor, struct checked_graph *graph,
                          const struct model_options *options, struct user *user,
                          struct status *status);
struct holding *model_hold(struct model *model, struct user *user, struct status *status);
// One more hold, for holding_drop.
struct holding *holding_share(struct holding *holding);

struct prepare_command {
    Armcld__Worker__Prepare message;
    Armcld__V1__PrepareOptions options;
};
// What the worker needs, beside the graph's descriptor. It points into the model.
void holding_describe(const struct holding *holding, uint64_t max_device_bytes,
                      struct prepare_command *command);

// For a model that has been ready.
bool holding_charge_device(struct holding *holding, struct status *status);
void holding_drop(struct holding *holding);

// Calls waiter->ready exactly once, perhaps before it returns, unless the wait is stopped.
void model_wait(struct model *model, struct waiter *waiter);
void model_stop_waiting(struct waiter *waiter);
bool model_is_ready(const struct model *model);

size_t models_count(void);
bool models_are_awaited(void);
// After a worker has come up, or has failed to.
void models_follow_worker(void);
// Has the worker plan each model again. Runs go on meanwhile.
void models_take_up_tunings(void);
judge models_blame;
bool models_charge_spare(const Armcld__Worker__Spare *spare);
