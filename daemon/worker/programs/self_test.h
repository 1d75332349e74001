// Some drivers compute wrong results. So before a kernel is first used it must give a known answer,
// or its variant is disabled. A pass is cached for the device, the driver and the kernel's source.
#pragma once

#include "daemon/worker/programs/preparation.h"

// preparation_plan, with kernels that have passed.
bool self_test_plan(struct preparation *preparation, struct status *status);

// Tests every kernel that the device can run, whatever is cached. `means` has no graph.
bool self_test_all(const struct preparation *means, struct status *status);

bool self_test_disabled(variant_id variant);
