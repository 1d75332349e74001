// Makes and frees the instances of a graph.
#pragma once

#include "daemon/worker/executor/instance_state.h"
#include "daemon/worker/executor/workbench.h"

struct instance *instance_new(const struct resident *resident, struct workbench bench,
                              struct status *status);
void instance_free(struct instance *instance, const struct resident *resident,
                   cl_command_queue queue);

// In these two, `instance` may be NULL if only constants are meant.
cl_kernel kernel_new(const struct resident *resident, const struct instance *instance,
                     const struct dispatch *dispatch, struct status *status);
cl_mem bound_buffer(const struct resident *resident, const struct instance *instance, buffer_id id);
