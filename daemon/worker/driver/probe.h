// Asks the driver what a device is and has.
#pragma once

#include "daemon/worker/driver/device.h"

// Fills in all that choosing it did not need, but the context. `identity` is NULL if memory ran
// out.
void device_probe(struct device *device);
