#include "daemon/server/handle.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t last_handle_id;

static struct handle *handle_new(struct connection *connection, struct status *status)
{
    struct handle *handle = malloc(sizeof(*handle));
    if (handle)
        *handle = (struct handle){.id = ++last_handle_id, .connection = connection};
    if (handle && id_map_add(&connection->handles, handle))
        return handle;
    free(handle);
    status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
    return NULL;
}

void handle_free(struct handle *handle)
{
    struct connection *connection = handle->connection;
    id_map_remove(&connection->handles, handle->id);
    charge_return(&handle->slot);
    if (*handle->title)
        LIST_REMOVE(handle, titled_link);
    if (handle->holding) {
        follower_free(handle->follower);
        connection->device_bytes -= handle->holding->model->device_bytes;
        holding_drop(handle->holding);
    } else {
        connection->region_bytes -= handle->region.size;
        region_clear(&handle->region);
    }
    free(handle);
}

struct handle *handle_add_graph(struct connection *connection, struct holding *holding,
                                const char *title, struct charge *slot, struct status *status)
{
    struct handle *handle = handle_new(connection, status);
    if (!handle)
        return NULL;
    handle->holding = holding;
    snprintf(handle->title, sizeof(handle->title), "%s", title);
    if (*title)
        LIST_INSERT_HEAD(&connection->titled, handle, titled_link);
    handle->slot = *slot;
    *slot = (struct charge){0};
    connection->device_bytes += holding->model->device_bytes;
    return handle;
}

bool handle_register_region(struct connection *connection, uint64_t id, struct status *status)
{
    struct frame_reader *reader = &connection->channel.reader;
    const int fd = frame_take_fd(reader);
    if (fd < 0)
        return status_fail(status, STATUS_REGION,
                           "no descriptor came with the request; send one memfd with SCM_RIGHTS");
    struct region region;
    if (!region_adopt(&region, connection, fd, status))
        return false;
    struct handle *handle = user_check(connection->user, LIMIT_REGIONS, 1, status)
                                ? handle_new(connection, status)
                                : NULL;
    if (!handle) {
        region_clear(&region);
        return false;
    }
    handle->region = region;
    charge_set(&handle->slot, connection->user, LIMIT_REGIONS, 1);
    connection->region_bytes += region.size;

    Armcld__V1__Region message = ARMCLD__V1__REGION__INIT;
    SET(message, handle, handle->id);
    SET(message, size, region.size);
    message.has_read_only = message.read_only = region.is_dma_buf;
    connection_reply(connection, id, &REPLY(REGION, region, &message));
    return true;
}

static void clear_nothing(struct request *request)
{
    (void)request;
}

bool handle_release(struct connection *connection, uint64_t id, uint64_t handle_id,
                    struct status *status)
{
    static const struct request_kind waiting_release = {.is_exempt = true, .clear = clear_nothing};
    struct handle *handle = id_map_find(&connection->handles, handle_id);
    if (!handle || handle->release)
        return status_fail(status, STATUS_UNKNOWN_HANDLE,
                           "handle %" PRIu64 " is unknown on this connection", handle_id);
    if (handle->uses > 0) {
        handle->release =
            request_new(connection, id, &waiting_release, sizeof(struct request), status);
        return handle->release != NULL;
    }
    handle_free(handle);
    connection_reply_done(connection, id);
    return true;
}

static struct handle *find(struct connection *connection, uint64_t id, bool is_graph,
                           struct status *status)
{
    struct handle *handle = id_map_find(&connection->handles, id);
    if (handle && !handle->release && (handle->holding != NULL) == is_graph)
        return handle;
    status_set(status, STATUS_UNKNOWN_HANDLE, "%s %" PRIu64 " is unknown on this connection",
               is_graph ? "graph" : "region", id);
    return NULL;
}

struct handle *handle_use_graph(struct connection *connection, uint64_t id, struct status *status)
{
    struct handle *handle = find(connection, id, true, status);
    if (handle)
        handle->uses++;
    return handle;
}

struct handle *handle_use_range(struct connection *connection, const Armcld__V1__RegionRange *range,
                                bool is_run_input, struct status *status)
{
    struct handle *handle = find(connection, range->region, false, status);
    if (!handle)
        return NULL;
    if (handle->region.is_dma_buf && !is_run_input) {
        status_set(status, STATUS_REGION,
                   "region %" PRIu64 " is a dma-buf, which may hold only a run's inputs",
                   range->region);
        return NULL;
    }
    const uint64_t size = handle->region.size;
    if (range->offset > size || range->size > size - range->offset) {
        status_set(status, STATUS_REGION,
                   "%" PRIu64 " bytes at offset %" PRIu64 " do not fit in region %" PRIu64
                   ", which has %" PRIu64 " bytes",
                   range->size, range->offset, range->region, size);
        return NULL;
    }
    handle->uses++;
    return handle;
}

void handle_unuse(struct handle *handle)
{
    if (!handle || --handle->uses > 0 || !handle->release)
        return;
    struct request *release = handle->release;
    handle_free(handle);
    connection_reply_done(release->connection, release->id);
    request_free(release);
}

void handles_free(struct connection *connection)
{
    for (struct handle *handle; (handle = id_map_take_any(&connection->handles));)
        handle_free(handle);
}
