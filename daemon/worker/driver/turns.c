#include "daemon/worker/driver/turns.h"

#include <pthread.h>
#include <string.h>
#include <xxhash.h>

// Names that share one only wait more than they need to.
enum { TURN_COUNT = 256 };

static struct turn {
    pthread_mutex_t lock;
    cl_event last; // borrowed from its owner
    cl_command_queue queue;
} turns[TURN_COUNT] = {[0 ... TURN_COUNT - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
static bool enforced;

void turns_enforce(void)
{
    enforced = true;
}

struct turn *turn_for(const char *kernel_name)
{
    return enforced ? &turns[XXH3_64bits(kernel_name, strlen(kernel_name)) % TURN_COUNT] : NULL;
}

cl_int turn_launch(struct turn *turn, cl_command_queue queue, cl_kernel kernel,
                   const size_t *offset, const size_t *global, const size_t *local, cl_event *event)
{
    if (!turn)
        return clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, 0, NULL, event);
    pthread_mutex_lock(&turn->lock);
    bool waits = turn->last && turn->queue != queue;
    cl_int error = clEnqueueNDRangeKernel(queue, kernel, 3, offset, global, local, waits,
                                          waits ? &turn->last : NULL, event);
    if (!error) {
        turn->last = *event;
        turn->queue = queue;
    }
    pthread_mutex_unlock(&turn->lock);
    return error;
}

void turn_release_event(struct turn *turn, cl_event event)
{
    if (turn) {
        pthread_mutex_lock(&turn->lock);
        if (turn->last == event)
            turn->last = NULL;
        pthread_mutex_unlock(&turn->lock);
    }
    opencl_release_event(event);
}
