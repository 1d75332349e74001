// Puts a plan on the device: uploads its constants, runs its setup and makes its first instance.
// It is slow, and belongs on a background thread.
#pragma once

#include "daemon/worker/executor/instance.h"
#include "daemon/worker/executor/run.h"

// Takes its own references to the programs. NULL on failure.
struct resident *resident_install(uint64_t id, const struct device *device,
                                  const struct graph *graph, const struct plan *plan,
                                  const cl_program *programs, struct workbench bench,
                                  struct status *status);
// No instance may be in use.
void resident_uninstall(struct resident *resident, cl_command_queue queue);
