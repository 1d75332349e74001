#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/lib/model.h"

static armcld_error region_register(armcld_region *region, int fd)
{
    Armcld__V1__RegisterRegion registration = ARMCLD__V1__REGISTER_REGION__INIT;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_REGISTER_REGION;
    message.register_region = &registration;

    Armcld__V1__Reply *reply;
    armcld_error error =
        client_call(region->client, &message, fd, ARMCLD__V1__REPLY__KIND_REGION, &reply);
    if (error)
        return error;
    region->handle = reply->region->handle;
    region->size = (size_t)reply->region->size;
    region->read_only = reply->region->read_only;
    region->generation = region->client->generation;
    armcld__v1__reply__free_unpacked(reply, NULL);
    return ARMCLD_OK;
}

armcld_error region_restore(armcld_region *region)
{
    if (region->generation == region->client->generation)
        return ARMCLD_OK;
    if (region->fd < 0)
        return error_fail(
            ARMCLD_ERROR_UNKNOWN_HANDLE,
            "the region was made before armcld_set_reconnect, and ended with its connection");
    // Its file may have grown, but not its mapping here.
    const size_t size = region->size;
    const armcld_error error = region_register(region, region->fd);
    region->size = size;
    return error;
}

static armcld_error region_map(armcld_region *region, int fd)
{
    void *data = mmap(NULL, region->size, region->read_only ? PROT_READ : PROT_READ | PROT_WRITE,
                      MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return error_fail(ARMCLD_ERROR_REGION, "cannot map a region of %zu bytes: %m",
                          region->size);
    region->data = data;
    return ARMCLD_OK;
}

armcld_error armcld_region_from_fd(armcld_client *client, int fd, armcld_region **region)
{
    *region = NULL;
    // A descriptor that cannot be duplicated would otherwise end the connection.
    int spare = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (spare < 0)
        return error_fail(ARMCLD_ERROR_REGION, "cannot share descriptor %d: %m", fd);
    if (!client->reconnects) {
        close(spare);
        spare = -1;
    }
    armcld_region *shared = calloc(1, sizeof *shared);
    if (!shared) {
        if (spare >= 0)
            close(spare);
        return error_no_memory();
    }
    shared->fd = spare;
    shared->client = client_ref(client);
    shared->references = 1;
    armcld_error error = client_restore(client) ?: region_register(shared, fd) ?: region_map(shared, fd);
    if (error)
        armcld_region_free(shared);
    else
        *region = shared;
    return error;
}

armcld_error armcld_region_new(armcld_client *client, size_t size, armcld_region **region)
{
    *region = NULL;
    armcld_error error;
    int fd = memfd_create("armcld", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, size ? (off_t)size : 1) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)
        error = error_fail(ARMCLD_ERROR_REGION, "cannot make a region of %zu bytes: %m", size);
    else
        error = armcld_region_from_fd(client, fd, region);
    if (fd >= 0)
        close(fd);
    return error;
}

void *armcld_region_data(const armcld_region *region)
{
    return region->data;
}

size_t armcld_region_size(const armcld_region *region)
{
    return region->size;
}

void armcld_region_free(armcld_region *region)
{
    if (!region || --region->references)
        return;
    if (region->fd >= 0)
        close(region->fd);
    if (region->handle && region->generation == region->client->generation)
        client_release(region->client, region->handle);
    if (region->data)
        munmap(region->data, region->size);
    client_unref(region->client);
    free(region);
}
