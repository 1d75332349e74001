#include "daemon/worker/memory/region_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/worker/driver/lull.h"

// Pinning takes milliseconds, so it waits for a region that is used again.
enum { PIN_AFTER_USES = 4, MIN_PINNED_BYTES = 16 << 10 };
enum { UNMAP_BYTES = 16 << 20 }; // at a time, since other threads' page faults wait meanwhile

struct region {
    uint64_t id;
    struct region_store *store;
    char *bytes;
    size_t size;
    bool may_pin;
    unsigned uses;
    cl_mem pinned;
    int fd; // while an import needs it; else -1
    _Atomic(cl_mem) imported;
    struct task pinning, importing, removal; // the one chore thread keeps these in order
};

// Until it is done, and if it fails, runs copy from the mapping.
static void import(struct task *task, unsigned thread)
{
    (void)thread;
    struct region *region = CONTAINER_OF(task, struct region, importing);
    struct region_store *store = region->store;
    struct status status;
    lull_await();
    region->imported = importer_import(&store->device->importer, store->device->context,
                                       &region->fd, region->size, &status);
    if (!region->imported && !store->was_import_refused)
        log_warning("%s; its frames are copied from a mapping", status.message);
    store->was_import_refused = !region->imported;
}

void region_store_add(struct region_store *store, uint64_t id, size_t size, int fd)
{
    // What the server passes on is either that or a memfd.
    const bool is_dma_buf = fcntl(fd, F_GET_SEALS) < 0;
    void *bytes =
        mmap(NULL, size, is_dma_buf ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct region *region = bytes == MAP_FAILED ? NULL : malloc(sizeof(*region));
    if (region)
        *region = (struct region){.id = id,
                                  .store = store,
                                  .bytes = bytes,
                                  .size = size,
                                  .may_pin = !is_dma_buf,
                                  .fd = -1};
    if (!region || !id_map_add(&store->regions, region)) {
        if (bytes != MAP_FAILED)
            munmap(bytes, size);
        free(region);
    } else if (is_dma_buf && importer_exists(&store->device->importer)) {
        region->fd = fd;
        region->importing = (struct task){.work = import};
        background_add(store->chores, &region->importing);
        return;
    }
    close(fd);
}

cl_mem region_store_import(const struct region_store *store, uint64_t id)
{
    const struct region *region = id_map_find(&store->regions, id);
    return region ? region->imported : NULL;
}

// The driver pins memory that backs a mapped buffer, and from then on transfers it directly. The
// client may be writing meanwhile, so the mapping is of the kind that copies nothing back.
static void pin(struct task *task, unsigned thread)
{
    (void)thread;
    struct region *region = CONTAINER_OF(task, struct region, pinning);
    // Else pages that were never touched are made while the driver holds its lock.
    madvise(region->bytes, region->size, MADV_POPULATE_WRITE);
    lull_await();
    cl_mem buffer = opencl_track(clCreateBuffer(region->store->device->context,
                                                CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR,
                                                region->size, region->bytes, NULL));
    if (buffer &&
        clEnqueueMapBuffer(region->store->queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                           region->size, 0, NULL, NULL, NULL))
        region->pinned = buffer;
    else
        opencl_release_buffer(buffer);
}

void *region_store_use(struct region_store *store, uint64_t id, size_t offset, size_t size)
{
    struct region *region = id_map_find(&store->regions, id);
    if (!region)
        return NULL;
    if (store->device->quirks.pins_host_memory && region->may_pin && size >= MIN_PINNED_BYTES &&
        region->uses < PIN_AFTER_USES && ++region->uses == PIN_AFTER_USES) {
        region->pinning = (struct task){.work = pin};
        background_add(store->chores, &region->pinning);
    }
    return region->bytes + offset;
}

static void unmap(struct task *task, unsigned thread)
{
    (void)thread;
    struct region *region = CONTAINER_OF(task, struct region, removal);
    if (region->pinned) {
        cl_command_queue queue = region->store->queue;
        lull_await();
        clEnqueueUnmapMemObject(queue, region->pinned, region->bytes, 0, NULL, NULL);
        clFinish(queue);
        opencl_release_buffer(region->pinned);
    }
    opencl_release_buffer(region->imported);
    if (region->fd >= 0)
        close(region->fd);
    for (size_t at = 0; at < region->size; at += UNMAP_BYTES) {
        lull_await();
        munmap(region->bytes + at,
               region->size - at < UNMAP_BYTES ? region->size - at : UNMAP_BYTES);
    }
}

static void free_region(struct task *task)
{
    free(CONTAINER_OF(task, struct region, removal));
}

void region_store_remove(struct region_store *store, uint64_t id)
{
    struct region *region = id_map_find(&store->regions, id);
    if (!region)
        return;
    id_map_remove(&store->regions, id);
    region->removal = (struct task){.work = unmap, .done = free_region};
    background_add(store->chores, &region->removal);
}
