// Picks a variant for a job. What a job is, its family says.
#pragma once

#include "daemon/plan/plan.h"

// Lowers the job with the family's best variant, or fails the plan if none can be used.
void plan_choose(struct plan *plan, const char *family, const void *job);

// The same for a move of data that comes before or after a node's own work.
void plan_assist(struct plan *plan, const char *family, const void *job);

// Of the variant that is being lowered.
static inline const void *plan_parameters(const struct plan *plan)
{
    return plan->table.records[plan->variant]->parameters;
}

// Whether a variant would do this job of several layers, and neither the client nor the tuner wants
// others.
bool plan_may_merge(const struct plan *plan, const char *family, const void *job);
