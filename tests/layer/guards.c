// New buffers hold poison, as if a stranger had used them, and are followed by bytes that must not
// change. Sub-buffers have no guard of their own.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

enum { GUARD_BYTES = 1024, POISON = 0xCD };

struct guarded {
    struct guarded *next;
    cl_mem buffer;
    size_t size;
};

static cl_icd_dispatch next;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct guarded *all;
static cl_command_queue own_queue;

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    if (host || flags & CL_MEM_ALLOC_HOST_PTR)
        return next.clCreateBuffer(context, flags, size, host, error);
    void *poison = malloc(size + GUARD_BYTES);
    struct guarded *guarded = malloc(sizeof(*guarded));
    if (!poison || !guarded)
        abort();
    memset(poison, POISON, size + GUARD_BYTES);
    cl_mem buffer = next.clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size + GUARD_BYTES,
                                        poison, error);
    free(poison);
    if (!buffer) {
        free(guarded);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    if (!own_queue) {
        cl_device_id device;
        next.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, NULL);
        own_queue = next.clCreateCommandQueue(context, device, 0, NULL);
    }
    *guarded = (struct guarded){all, buffer, size};
    all = guarded;
    pthread_mutex_unlock(&lock);
    return buffer;
}

static void check(const struct guarded *guarded)
{
    unsigned char guard[GUARD_BYTES];
    if (next.clEnqueueReadBuffer(own_queue, guarded->buffer, CL_TRUE, guarded->size, GUARD_BYTES,
                                 guard, 0, NULL, NULL) != CL_SUCCESS)
        abort();
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        if (guard[i] != POISON) {
            fprintf(stderr, "ERROR: LayerSanitizer: a write at byte %zu of a buffer of %zu\n",
                    guarded->size + i, guarded->size);
            abort();
        }
    }
}

static cl_int release_buffer(cl_mem buffer)
{
    pthread_mutex_lock(&lock);
    struct guarded **link = &all;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    struct guarded *guarded = *link;
    if (guarded) {
        check(guarded);
        *link = guarded->next;
        free(guarded);
    }
    pthread_mutex_unlock(&lock);
    return next.clReleaseMemObject(buffer);
}

// The executor flushes each slice, so an overrun ends the run that made it.
static cl_int flush_and_check(cl_command_queue queue)
{
    cl_int error = next.clFinish(queue);
    pthread_mutex_lock(&lock);
    for (const struct guarded *guarded = all; guarded; guarded = guarded->next)
        check(guarded);
    pthread_mutex_unlock(&lock);
    return error;
}

static cl_int keep_poison(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    (void)buffer, (void)pattern, (void)pattern_size, (void)offset, (void)size;
    return next.clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
}

void add_guards(cl_icd_dispatch *table)
{
    next = *table;
    if (setting("GUARDS") || setting("POISON")) {
        table->clCreateBuffer = create_buffer;
        table->clReleaseMemObject = release_buffer;
    }
    if (setting("GUARDS")) {
        table->clFlush = flush_and_check;
        // The daemon's clearing would hide a kernel that reads what nobody wrote.
        table->clEnqueueFillBuffer = keep_poison;
    }
}
