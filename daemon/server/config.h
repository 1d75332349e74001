// The daemon's settings, and the one table of its limits.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "daemon/base/log.h"
#include "daemon/base/pool.h"
#include "daemon/base/status.h"
#include "proto/limits.h"

#define DEFAULT_CONFIG_PATH SYSCONFDIR "/armcld.conf"

enum limit {
    // Quotas, counted for each uid.
    LIMIT_CONNECTIONS,
    LIMIT_DESCRIPTORS,
    LIMIT_REGIONS,
    LIMIT_REGION_BYTES,
    LIMIT_GRAPHS,
    LIMIT_SOURCE_BYTES,
    LIMIT_DEVICE_BYTES,
    LIMIT_QUEUED_RUNS,
    LIMIT_UNREAD_BYTES,
    QUOTA_COUNT,

    LIMIT_FRAME_BYTES = QUOTA_COUNT,
    LIMIT_TENSOR_BYTES,
    LIMIT_MODEL_BYTES,
    LIMIT_GRAPH_BYTES,
    LIMIT_GRAPH_NODES,
    LIMIT_PROPOSAL_CANDIDATES,
    LIMIT_CACHE_BYTES,
    LIMIT_WATCHDOG_MS,
    LIMIT_BUILD_TIMEOUT_MS,
    LIMIT_QUARANTINE_FAULTS,
    LIMIT_QUARANTINE_MS,
    LIMIT_COUNT,
};

enum { MAX_PRELOADS = 64, MAX_NAMED_MODELS = 64 };

struct configured_model {
    const char *name; // NULL for one that is only preloaded
    const char *path;
};

struct config {
    struct pool pool;
    const char *device;    // NULL for the best
    const char *cache_dir; // NULL if there is no folder to use
    enum log_level log_level;
    bool has_priority_group;
    gid_t priority_group;
    struct configured_model models[MAX_PRELOADS + MAX_NAMED_MODELS];
    size_t model_count, preload_count;
    uint64_t limits[LIMIT_COUNT];
};

// From the command line; they win over the file. NULL where not given.
struct config_flags {
    const char *path, *device, *cache_dir, *log_level;
};

// The settings in force. Only the event loop's thread uses them.
extern struct config config;

const char *limit_name(enum limit limit);

// Fails, naming the limit and what passed it, if `value` is above it.
bool limit_check(enum limit limit, uint64_t value, const char *what, struct status *status);

// A mistake is reported as "PATH:LINE: ...". The file at the default path may be absent.
bool config_load(struct config *loaded, const struct config_flags *flags, struct status *status);
void config_free(struct config *loaded);
