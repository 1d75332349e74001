// Tells a GPU's family and generation from what its driver calls it.
#pragma once

#include "daemon/plan/device_info.h"

// Qualcomm's driver has the number only in the version.
struct gpu gpu_named(const char *name, const char *version);
