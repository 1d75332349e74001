// Keeps what the tuner found for a graph's bytes, on this device and driver.
#pragma once

#include "daemon/device/prepare.h"

// Puts the graph's tuning, if it has one, in the preparation's options. It lasts as the graph does.
void tuning_cache_apply(struct preparation *preparation);
// A tuning without variants removes the entry.
bool tuning_cache_store(const struct preparation *preparation, struct tuning tuning,
                        struct status *status);
