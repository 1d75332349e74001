// Decides when each dispatch runs and where each buffer lives.
#pragma once

#include "daemon/plan/plan.h"

// Marks the setup dispatches, settles the buffers' kinds, and shares memory by lifetime.
void plan_lay_out(struct plan *plan);
