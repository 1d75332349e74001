#include "daemon/server/request.h"

#include <stdlib.h>

void *request_new(struct connection *connection, uint64_t id, const struct request_kind *kind,
                  size_t size, struct status *status)
{
    if (!kind->is_exempt && !user_check(connection->user, LIMIT_QUEUED_RUNS, 1, status))
        return NULL;
    struct request *request = calloc(1, size);
    if (request)
        *request = (struct request){.id = id, .kind = kind, .connection = connection};
    if (!request || !id_map_add(&connection->requests_by_id, request)) {
        free(request);
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    charge_set(&request->slot, connection->user, LIMIT_QUEUED_RUNS, !kind->is_exempt);
    TAILQ_INSERT_TAIL(&connection->requests, request, link);
    connection->holds++;
    return request;
}

void request_join_backlog(struct request *request, uint64_t weight, uint64_t bytes)
{
    request->uploading = false;
    request->connection->backlog_weight += request->weight = weight;
    request->connection->backlog_bytes += request->backlog_bytes = bytes;
}

void request_free(struct request *request)
{
    struct connection *connection = request->connection;
    id_map_remove(&connection->requests_by_id, request->id);
    TAILQ_REMOVE(&connection->requests, request, link);
    charge_return(&request->slot);
    connection->backlog_weight -= request->weight;
    connection->backlog_bytes -= request->backlog_bytes;
    request->kind->clear(request);
    free(request);
    connection_drop(connection);
}

void request_finish(struct request *request, Armcld__V1__Reply *reply)
{
    connection_reply(request->connection, request->id, reply);
    request_free(request);
}

void request_fail(struct request *request, const struct status *error)
{
    connection_reply_error(request->connection, request->id, error);
    request_free(request);
}

static void fail_with(struct request *request, enum status_code code, const char *message)
{
    struct status error;
    status_set(&error, code, "%s", message);
    request_fail(request, &error);
}

void request_fail_as_cancelled(struct request *request)
{
    fail_with(request, STATUS_CANCELLED, "the request was cancelled");
}

void request_take_chunk(struct request *request, const Armcld__V1__Chunk *chunk)
{
    if (request->uploading)
        request->kind->take_chunk(request, chunk);
}

void request_cancel(struct request *request)
{
    // A run whose outputs are going out ignores a cancel, but not the loss of its client.
    const bool is_news = !request->cancelled || !request->connection->channel.open;
    request->cancelled = true;
    if (is_news && request->kind->stop && request->kind->stop(request))
        request_fail_as_cancelled(request);
}

void requests_end_uploads(struct connection *connection)
{
    // Newest first: the end of a run can end a release, but only a later one.
    struct request *request = TAILQ_LAST(&connection->requests, request_list);
    while (request) {
        struct request *older = TAILQ_PREV(request, request_list, link);
        if (request->uploading)
            fail_with(request, STATUS_PROTOCOL, "the stream ended before the request's last chunk");
        request = older;
    }
}

void requests_abandon(struct connection *connection)
{
    struct request *request = TAILQ_LAST(&connection->requests, request_list);
    while (request) {
        struct request *older = TAILQ_PREV(request, request_list, link);
        request_cancel(request);
        request = older;
    }
}
