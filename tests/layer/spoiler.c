// A kernel that runs, but whose work is half lost: of the bytes that it changes in each buffer, the
// first half are put back.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/layer/layer.h"

struct watched {
    struct watched *next;
    cl_mem buffer;
    size_t size;
    unsigned char *before;
};

static cl_icd_dispatch next;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watched *all;

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *error)
{
    cl_mem buffer = next.clCreateBuffer(context, flags, size, host, error);
    if (!buffer || host)
        return buffer;
    struct watched *watched = malloc(sizeof(*watched));
    if (!watched)
        abort();
    pthread_mutex_lock(&lock);
    *watched = (struct watched){all, buffer, size, NULL};
    all = watched;
    pthread_mutex_unlock(&lock);
    return buffer;
}

static cl_int release_buffer(cl_mem buffer)
{
    pthread_mutex_lock(&lock);
    struct watched **link = &all;
    while (*link && (*link)->buffer != buffer)
        link = &(*link)->next;
    struct watched *watched = *link;
    if (watched)
        *link = watched->next;
    free(watched);
    pthread_mutex_unlock(&lock);
    return next.clReleaseMemObject(buffer);
}

static unsigned char *contents(cl_command_queue queue, const struct watched *watched)
{
    unsigned char *bytes = malloc(watched->size);
    if (!bytes || next.clEnqueueReadBuffer(queue, watched->buffer, CL_TRUE, 0, watched->size, bytes,
                                           0, NULL, NULL))
        abort();
    return bytes;
}

static void spoil(cl_command_queue queue, struct watched *watched)
{
    unsigned char *after = contents(queue, watched);
    size_t changed = 0, end = 0;
    for (size_t i = 0; i < watched->size; i++)
        changed += after[i] != watched->before[i];
    for (size_t left = (changed + 1) / 2; left; end++)
        left -= after[end] != watched->before[end];
    if (end && next.clEnqueueWriteBuffer(queue, watched->buffer, CL_TRUE, 0, end, watched->before,
                                         0, NULL, NULL))
        abort();
    free(after);
    free(watched->before);
}

static cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                             const size_t *offset, const size_t *global, const size_t *local,
                             cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    char name[128] = "";
    next.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);
    const bool spoils = !strcmp(name, setting("SPOIL_KERNEL"));
    pthread_mutex_lock(&lock);
    for (struct watched *watched = all; spoils && watched; watched = watched->next)
        watched->before = contents(queue, watched);
    cl_int error = next.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local,
                                               wait_count, waits, event);
    for (struct watched *watched = all; spoils && watched; watched = watched->next)
        spoil(queue, watched);
    pthread_mutex_unlock(&lock);
    return error;
}

// A vendor's way to make buffers would hide them.
static void *find_no_function(cl_platform_id platform, const char *name)
{
    (void)platform, (void)name;
    return NULL;
}

void add_spoiler(cl_icd_dispatch *table)
{
    next = *table;
    if (!setting("SPOIL_KERNEL"))
        return;
    table->clCreateBuffer = create_buffer;
    table->clReleaseMemObject = release_buffer;
    table->clEnqueueNDRangeKernel = enqueue_kernel;
    table->clGetExtensionFunctionAddressForPlatform = find_no_function;
}
