// Shared memory that holds tensors.
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/util.h"
#include "daemon/device/state.h"

// Pinning takes milliseconds, so it waits for a region that is used again.
enum { PIN_AFTER_USES = 4, MIN_PINNED_BYTES = 16 << 10 };

struct region {
    uint64_t id;
    char *bytes;
    size_t size;
    unsigned uses;
    cl_mem pinned;
    struct task pinning, removal; // the one chore thread keeps these in order
};

static struct table regions;

void regions_add(const Armcld__Worker__AddRegion *add, int fd)
{
    void *bytes = mmap(NULL, add->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return;
    struct region *region = malloc(sizeof(*region));
    if (region)
        *region = (struct region){.id = add->region, .bytes = bytes, .size = add->size};
    if (!region || !table_add(&regions, region)) {
        munmap(bytes, add->size);
        free(region);
    }
}

// The driver pins memory that backs a mapped buffer, and from then on transfers it directly. The
// client may be writing meanwhile, so the mapping is of the kind that copies nothing back.
static void pin(struct task *task, unsigned thread)
{
    (void)thread;
    struct region *region = CONTAINER_OF(task, struct region, pinning);
    cl_mem buffer =
        opencl_track(clCreateBuffer(worker.device.context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                                    region->size, region->bytes, NULL));
    if (buffer &&
        clEnqueueMapBuffer(worker.chore_bench.queue, buffer, CL_TRUE,
                           CL_MAP_WRITE_INVALIDATE_REGION, 0, region->size, 0, NULL, NULL, NULL))
        region->pinned = buffer;
    else
        opencl_release_buffer(buffer);
}

void *regions_use(const Armcld__V1__RegionRange *range)
{
    struct region *region = table_find(&regions, range->region);
    if (!region)
        return NULL;
    if (worker.device.pins_host_memory && range->size >= MIN_PINNED_BYTES &&
        region->uses < PIN_AFTER_USES && ++region->uses == PIN_AFTER_USES) {
        region->pinning = (struct task){.work = pin};
        background_add(&worker.chores, &region->pinning);
    }
    return region->bytes + range->offset;
}

static void unmap(struct task *task, unsigned thread)
{
    (void)thread;
    struct region *region = CONTAINER_OF(task, struct region, removal);
    if (region->pinned) {
        cl_command_queue queue = worker.chore_bench.queue;
        clEnqueueUnmapMemObject(queue, region->pinned, region->bytes, 0, NULL, NULL);
        clFinish(queue);
        opencl_release_buffer(region->pinned);
    }
    munmap(region->bytes, region->size);
}

static void free_region(struct task *task)
{
    free(CONTAINER_OF(task, struct region, removal));
}

void regions_remove(uint64_t id)
{
    struct region *region = table_find(&regions, id);
    if (!region)
        return;
    table_remove(&regions, id);
    region->removal = (struct task){.work = unmap, .done = free_region};
    background_add(&worker.chores, &region->removal);
}
