// PoCL miscounts the users of a kernel's code, and aborts, when that kernel runs in several queues
// at once. So there each launch waits for the one before it of the same name, whatever its queue.
#pragma once

#include "daemon/worker/driver/opencl.h"

struct turn;

// For the life of the process, and before any launch.
void turns_enforce(void);

// NULL unless turns are enforced.
struct turn *turn_for(const char *kernel_name);

// Enqueues a three-dimensional range. With a turn it needs `event`, which only turn_release_event
// may release.
cl_int turn_launch(struct turn *turn, cl_command_queue queue, cl_kernel kernel,
                   const size_t *offset, const size_t *global, const size_t *local,
                   cl_event *event);
// For a command that has completed. Both may be NULL.
void turn_release_event(struct turn *turn, cl_event event);
