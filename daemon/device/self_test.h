// Some drivers compute wrong results. Before a kernel variant's first use it must give a known
// answer, or it is disabled. A pass is cached for the device, driver and kernel source.
#pragma once

#include "daemon/device/prepare.h"

// prepare_plan, with variants that have passed.
bool self_test_plan(struct preparation *preparation, struct status *status);

// Tests every variant that the device can run, whatever is cached. `means` has no graph.
bool self_test_all(const struct preparation *means, struct status *status);

// By position in the registry.
bool self_test_disabled(size_t variant);
