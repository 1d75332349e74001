// The device time of each dispatch, over profiled runs.
#pragma once

#include <jansson.h>

#include "client/cli/problem.h"

// Adds a run to `profile`, a list of {"node", "kernel", "device_us"} that holds the mean of
// `runs_before` runs.
void profile_add(json_t *profile, const armcld_run *run, long runs_before);
void profile_print(const json_t *profile);
