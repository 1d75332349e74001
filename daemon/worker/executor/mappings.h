// The buffers of an instance that the executor reads and writes itself. Where the routes remap,
// they are mapped between runs: a run's first step unmaps them, and its last maps them again.
#pragma once

#include "daemon/worker/executor/instance_state.h"

// Maps those that are not. Without `blocks`, their bytes are there once the queue has got that far.
cl_int mappings_open(struct instance *instance, const struct resident *resident,
                     cl_command_queue queue, bool blocks);
cl_int mappings_close(struct instance *instance, const struct resident *resident,
                      cl_command_queue queue);

// Puts in the mapped inputs. After a run that was stopped early they are not mapped, and take the
// queue.
cl_int mappings_fill(const struct instance *instance, const struct resident *resident,
                     void *const *inputs, cl_command_queue queue);
