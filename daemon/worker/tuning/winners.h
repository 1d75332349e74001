// Keeps what the tuner found for a graph's bytes, on this device and driver.
#pragma once

#include "daemon/worker/programs/preparation.h"

// Puts the graph's tuning, if it has one, in the preparation's options. It lasts as the graph does.
void winners_apply(struct preparation *preparation);
// A tuning without variants removes the entry.
bool winners_store(const struct preparation *preparation, struct tuning tuning,
                   struct status *status);
