// Finds the devices of every platform, and opens the one that a selector names.
#pragma once

#include "daemon/worker/driver/device.h"

// An empty selector takes the first GPU, else an accelerator, else a CPU.
bool device_open(struct device *device, const char *selector, struct status *status);

// Lists them, or says what to install. Returns an exit status.
int devices_print(void);
