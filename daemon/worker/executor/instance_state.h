// What one run at a time needs for itself: scratch memory, and kernels whose arguments are set.
#pragma once

#include "daemon/worker/executor/resident.h"

struct instance {
    struct instance *next; // among the idle ones
    cl_mem *buffers;       // by buffer_id, for the scratch buffers that hold themselves
    char **mappings;       // likewise, for those that a route maps
    cl_kernel *kernels;    // by step
    cl_mem pinned;         // behind `bounce`, where the driver gains by it
    char *bounce;
};
