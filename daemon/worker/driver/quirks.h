// The one table of what each driver needs of us.
#pragma once

#include "daemon/worker/driver/device.h"

// Drivers keep what is worth carrying to the next worker here, under their private folder.
#define KEPT_FOLDER "kept"
enum { MAX_KEPT_BYTES = 32 << 20 };

// Drivers read their environment as they load, so this comes before the first thread and the first
// OpenCL call, and is for all of them. `folder` is their private one, or NULL.
void quirks_set_environment(const char *folder);

struct quirks quirks_of(const struct device *device);
