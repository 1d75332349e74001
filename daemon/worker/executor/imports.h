// Launches the kernels of a run that reads inputs in imported dma-bufs. Only those arguments are
// set anew for each launch.
#pragma once

#include "daemon/worker/executor/run.h"

static inline bool is_upload_of_import(const struct run *run, const struct step *step)
{
    return step->kind == STEP_UPLOAD && run->imports && run->imports[step->transfer.place];
}

// As step_enqueue_kernel, for any run.
cl_int enqueue_with_imports(const struct run *run, const struct step *step, uint64_t first,
                            uint64_t units, cl_command_queue queue, cl_event *event);
