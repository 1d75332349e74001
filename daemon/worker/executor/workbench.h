// A background thread's means of using the device. It creates and maps buffers on a queue of its
// own, and gives all else to the scheduler as a run.
#pragma once

#include "daemon/worker/driver/board.h"
#include "daemon/worker/executor/resident.h"

struct run;

struct workbench {
    cl_command_queue queue;
    struct board_slot *slot;
    bool (*run)(void *context, struct run *run, struct status *status); // waits for its end
    void *context;
    cl_uchar fresh_byte; // what a new buffer holds
};

// Work that is done once for a graph: filling new buffers, and then its setup dispatches.
struct setup {
    const struct resident *resident;
    struct workbench bench;
    struct step *steps;
    cl_kernel *kernels;
    size_t count;
    size_t filled_at_once; // bytes
};

// The end is due after a failure too.
bool setup_begin(struct setup *setup, const struct resident *resident, struct workbench bench,
                 size_t most_steps, struct status *status);
void setup_end(struct setup *setup);

// A buffer that the setup fills with `data`, or the fresh byte if that is NULL: no buffer ever
// shows what its memory held before. NULL on failure.
cl_mem setup_add_buffer(struct setup *setup, size_t size, const void *data, cl_mem_flags placement,
                        struct status *status);
// Takes the kernel.
void setup_add_dispatch(struct setup *setup, const struct dispatch *dispatch, cl_kernel kernel);
bool setup_run(struct setup *setup, struct status *status);
