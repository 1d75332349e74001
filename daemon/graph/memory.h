// Decides when each dispatch runs and where each buffer lives.
#pragma once

#include "daemon/plan/plan.h"

// Marks the setup dispatches, settles the buffers' kinds, and lays out the arena.
void plan_lay_out(struct plan *plan);
