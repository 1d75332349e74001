// What one run at a time needs for itself: scratch memory, and kernels whose arguments are set.
#pragma once

#include "daemon/worker/executor/workbench.h"

struct instance {
    struct instance *next; // among the idle ones
    cl_mem *buffers;       // by buffer_id, for the scratch buffers that hold themselves
    char **mappings;       // likewise, for those that a route maps
    cl_kernel *kernels;    // by step
    cl_mem pinned;         // behind `bounce`, where the driver gains by it
    char *bounce;
};

struct instance *instance_new(const struct resident *resident, struct workbench bench,
                              struct status *status);
void instance_free(struct instance *instance, const struct resident *resident,
                   cl_command_queue queue);

// In these two, `instance` may be NULL if only constants are meant.
cl_kernel kernel_new(const struct resident *resident, const struct instance *instance,
                     const struct dispatch *dispatch, struct status *status);
cl_mem bound_buffer(const struct resident *resident, const struct instance *instance, buffer_id id);
