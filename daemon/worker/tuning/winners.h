// Keeps what the tuner has found for layers, on this device and driver and with these kernels.
#pragma once

#include "daemon/worker/programs/preparation.h"

// Puts it in the preparation's options. It lasts as the graph does.
void winners_apply(struct preparation *preparation);

// `tuning` takes the place of what was kept for the layers of `rules`, which are in any order.
bool winners_store(const struct preparation *preparation, const struct pick *rules,
                   size_t rule_count, struct tuning tuning, struct status *status);
