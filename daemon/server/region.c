#include "daemon/server/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "daemon/server/dma_buf.h"
#include "daemon/server/supervisor.h"

static uint64_t last_region_id;

static bool check_memfd(int fd, uint64_t *size, struct status *status)
{
    // Seals come first: the other calls could block on a file system of the client's choosing.
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0)
        return status_fail(status, STATUS_REGION,
                           "the descriptor is not a memfd; a region is a memfd sealed with "
                           "F_SEAL_SHRINK, or a dma-buf");
    if (!(seals & F_SEAL_SHRINK))
        return status_fail(status, STATUS_REGION,
                           "the region can still shrink; it needs the seal F_SEAL_SHRINK");
    if ((seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) ||
        (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
        return status_fail(status, STATUS_REGION,
                           "the region must be open for reading and writing, without "
                           "F_SEAL_WRITE or F_SEAL_FUTURE_WRITE");
    struct statfs system;
    struct stat file;
    if (fstatfs(fd, &system) != 0 || system.f_type != TMPFS_MAGIC || fstat(fd, &file) != 0)
        return status_fail(status, STATUS_REGION,
                           "the region is not on tmpfs; create it without MFD_HUGETLB");
    *size = (uint64_t)file.st_size;
    if (*size > PTRDIFF_MAX)
        return status_fail(status, STATUS_REGION,
                           "the region has %" PRIu64 " bytes; this system can map at most %td",
                           *size, PTRDIFF_MAX);
    return *size > 0 ||
           status_fail(status, STATUS_REGION, "the region has 0 bytes; give it a size first");
}

// The whole size counts, since reading a hole allocates it.
static bool charge_region(struct region *region, struct status *status)
{
    return charge_take(&region->descriptor, region->user, LIMIT_DESCRIPTORS, 1, status) &&
           charge_take(&region->memory, region->user, LIMIT_REGION_BYTES, region->size, status);
}

bool region_adopt(struct region *region, const struct connection *connection, int fd,
                  struct status *status)
{
    *region = (struct region){.id = ++last_region_id,
                              .fd = fd,
                              .user = connection->user,
                              .supervisor = connection->supervisor};
    region->is_dma_buf = fcntl(fd, F_GET_SEALS) < 0 && dma_buf_size(fd, &region->size);
    if ((region->is_dma_buf || check_memfd(fd, &region->size, status)) &&
        charge_region(region, status))
        return true;
    region_clear(region);
    return false;
}

static bool map_new_memfd(struct region *region, struct status *status)
{
    void *bytes = MAP_FAILED;
    region->fd = memfd_create("armcld-inline", MFD_CLOEXEC);
    errno = region->size > PTRDIFF_MAX ? ENOMEM : errno;
    if (region->fd >= 0 && region->size <= PTRDIFF_MAX &&
        ftruncate(region->fd, (off_t)region->size) == 0)
        bytes = mmap(NULL, (size_t)region->size, PROT_READ | PROT_WRITE, MAP_SHARED, region->fd, 0);
    if (bytes == MAP_FAILED)
        return status_fail(status, STATUS_OUT_OF_MEMORY,
                           "cannot get %" PRIu64 " bytes for inline tensors: %s", region->size,
                           strerror(errno));
    region->bytes = bytes;
    return true;
}

bool region_create(struct region *region, const struct connection *connection, uint64_t size,
                   struct status *status)
{
    *region = (struct region){.id = ++last_region_id,
                              .fd = -1,
                              .size = size,
                              .user = connection->user,
                              .supervisor = connection->supervisor};
    if (charge_region(region, status) && map_new_memfd(region, status))
        return true;
    region_clear(region);
    return false;
}

void region_clear(struct region *region)
{
    if (region->generation && region->generation == supervisor_generation(region->supervisor))
        supervisor_send(region->supervisor, &COMMAND(REMOVE_REGION, remove_region, region->id), -1);
    charge_return(&region->descriptor);
    charge_return(&region->memory);
    if (region->fd >= 0)
        user_unmap_and_close(region->user, region->bytes, (size_t)region->size, region->fd);
}

void region_share(struct region *region)
{
    if (region->generation == supervisor_generation(region->supervisor))
        return;
    region->generation = supervisor_generation(region->supervisor);
    Armcld__Worker__AddRegion add = ARMCLD__WORKER__ADD_REGION__INIT;
    SET(add, region, region->id);
    SET(add, size, region->size);
    supervisor_send(region->supervisor, &COMMAND(ADD_REGION, add_region, &add), region->fd);
}
