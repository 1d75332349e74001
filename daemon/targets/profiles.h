// Descriptions of typical devices, for planning without one.
#pragma once

#include "daemon/plan/device_info.h"

struct profile {
    const char *name;
    struct device_info device;
};

// Up to a NULL name.
extern const struct profile profiles[];
