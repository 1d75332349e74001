// Lets kernels read a dma-buf where it lies, by whichever extension the driver has for that.
#pragma once

#include "daemon/worker/driver/opencl.h"

typedef cl_int CL_API_CALL hand_over(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                                     cl_uint wait_count, const cl_event *waits, cl_event *event);

struct importer {
    cl_mem(CL_API_CALL *import_arm)(cl_context context, cl_mem_flags flags,
                                    const intptr_t *properties, void *memory, size_t size,
                                    cl_int *error);
    cl_mem(CL_API_CALL *import_khr)(cl_context context, const cl_ulong *properties,
                                    cl_mem_flags flags, size_t size, void *host, cl_int *error);
    hand_over *acquire, *release; // around each use, unless they are NULL
};

// The flags say which extensions the device has.
struct importer importer_find(cl_platform_id platform, bool has_arm, bool has_khr);

static inline bool importer_exists(const struct importer *importer)
{
    return importer->import_arm || importer->import_khr;
}

// For reading. NULL on failure. Sets `*fd` to -1 if the driver has taken it over; else it must stay
// open for as long as the buffer lives.
cl_mem importer_import(const struct importer *importer, cl_context context, int *fd, size_t size,
                       struct status *status);
