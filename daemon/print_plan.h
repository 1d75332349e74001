// armcld --print-plan: what a run of a model would launch on a device that need not be here.
#pragma once

#include <stdbool.h>

// Returns the exit status.
int print_plan(const char *path, const char *device_name, bool with_setup, bool in_half);
