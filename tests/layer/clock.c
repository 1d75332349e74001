// Device times that do not depend on the device: each launch takes 1 µs, or 100 if it is to be
// slow.
#include <pthread.h>
#include <stdlib.h>

#include "tests/layer/layer.h"

enum { REMEMBERED = 4096, LAUNCH_NS = 1000, SLOW_LAUNCH_NS = 100000 };

static cl_icd_dispatch next;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cl_ulong now_ns;
static size_t launch_count;
static struct launch {
    cl_event event;
    cl_ulong start_ns, end_ns;
} launches[REMEMBERED];

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    cl_int error = next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local,
                                               wait_count, waits, event);
    const char *group = setting("SLOW_GROUP");
    bool slow = kernel_is_named(kernel, "SLOW_KERNEL") ||
                (group && local[0] * local[1] * local[2] == strtoul(group, NULL, 10));
    pthread_mutex_lock(&lock);
    cl_ulong start_ns = now_ns;
    now_ns += slow ? SLOW_LAUNCH_NS : LAUNCH_NS;
    if (event && !error)
        launches[launch_count++ % REMEMBERED] = (struct launch){*event, start_ns, now_ns};
    pthread_mutex_unlock(&lock);
    return error;
}

// Newest first, since the driver reuses addresses.
static cl_int get_time(cl_event event, cl_profiling_info query, size_t room, void *out,
                       size_t *out_size)
{
    (void)out_size;
    cl_int error = CL_PROFILING_INFO_NOT_AVAILABLE;
    pthread_mutex_lock(&lock);
    for (size_t age = 1; error && age <= launch_count && age <= REMEMBERED; age++) {
        const struct launch *launch = &launches[(launch_count - age) % REMEMBERED];
        if (launch->event == event && room == sizeof(cl_ulong)) {
            *(cl_ulong *)out =
                query == CL_PROFILING_COMMAND_END ? launch->end_ns : launch->start_ns;
            error = CL_SUCCESS;
        }
    }
    pthread_mutex_unlock(&lock);
    return error;
}

void add_clock(cl_icd_dispatch *table)
{
    if (!setting("FALSE_CLOCK"))
        return;
    next = *table;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clGetEventProfilingInfo = get_time;
}
