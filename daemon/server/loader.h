// The way from bytes to a checked graph and on to a prepared model, for requests and for the
// catalog. The slow steps run in the user's crew.
#pragma once

#include "daemon/server/blob.h"
#include "daemon/server/recipe.h"

struct loader {
    // Set by the owner. With check.keep_bytes it prepares; without, it only validates.
    struct supervisor *supervisor;
    struct user *user;
    Armcld__V1__Priority priority;
    struct check_options check;
    struct model_options options;
    int fd; // to read the bytes from, or -1 if the owner fills them in
    uint64_t offset;
    void (*checked)(struct loader *loader); // may be NULL
    // Called once, and never from loader_start. It may free the loader.
    void (*loaded)(struct loader *loader, const struct status *error);

    // It lets go of these after the check. The payload has the parts that are not named.
    struct blob *payload, *named[PARTS];
    struct checked_graph *graph;   // the result of validating
    struct checked_graph *outline; // or this, of a model that was refused
    struct holding *holding;       // the result of preparing, for the owner to take

    struct job job;
    struct waiter waiter;
    bool is_working;
    _Atomic bool stopped;
    struct status status;
};

// Checks the size against the format's limit, and makes room.
bool loader_reserve(struct loader *loader, uint64_t size, struct status *status);
void loader_start(struct loader *loader);
// Whether it can be cleared at once. If not, `loaded` comes soon.
bool loader_stop(struct loader *loader);
void loader_clear(struct loader *loader);
