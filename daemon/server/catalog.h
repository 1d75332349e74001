// The models of the configuration, which the daemon keeps prepared: those of `preload`, and the
// named ones, whose files it keeps too. A file takes the place of the last only once it is on the
// device, so a bad one leaves the last serving.
#pragma once

#include "daemon/server/blob.h"
#include "daemon/server/supervisor.h"

// Reads every file again. `changed` is called whenever the answers below may differ.
void catalog_update(struct supervisor *supervisor, void (*changed)(void));
void catalog_stop(void);

// Whether the model has no file yet, but may soon. The name may be NULL.
bool catalog_is_reading(const char *name);
// NULL on failure.
struct blob *catalog_file(const char *name, struct status *status);

// Fills in Status.models, but for the counts of graphs. False if memory ran out.
bool catalog_describe(Armcld__V1__Status *status, struct pool *pool);
