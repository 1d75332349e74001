#include "client/lib/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/clock.h"
#include "proto/limits.h"

// Bounds one armcld_process(), so that a stream of replies cannot hold an event loop.
enum { MAX_READS = 64 };

static void request_end(armcld_client *client, struct request *request)
{
    TAILQ_REMOVE(&client->open_requests, request, link);
    request->open = false;
    if (request->on_end)
        request->on_end(request);
}

void client_fail(armcld_client *client, armcld_error code, const char *message)
{
    if (client->failure.code)
        return;
    failure_set(&client->failure, code, "%s", message);
    // The descriptor stays open, because an event loop may be watching it.
    if (client->owner == getpid())
        shutdown(client->fd, SHUT_RDWR);
    frame_writer_free(&client->writer);
    while (!TAILQ_EMPTY(&client->open_requests)) {
        struct request *request = TAILQ_FIRST(&client->open_requests);
        failure_set(&request->failure, code, "%s", message);
        request_end(client, request);
    }
}

// Every way to the socket begins here.
static bool client_is_usable(armcld_client *client)
{
    if (client->owner != getpid())
        client_fail(client, ARMCLD_ERROR_CONNECTION,
                    "this client was inherited through a fork; the child process must connect by "
                    "itself");
    return !client->failure.code;
}

static void client_fail_errno(armcld_client *client, int error)
{
    if (error == ENOMEM)
        client_fail(client, ARMCLD_ERROR_CONNECTION,
                    "the connection was closed, because the client is out of memory");
    else
        client_fail(client, ARMCLD_ERROR_CONNECTION, "the daemon closed the connection");
}

static void client_flush(armcld_client *client)
{
    int result = frame_flush(&client->writer, client->fd);
    // If the daemon has hung up, the next read finds that out, after any reply that says why.
    if (result == -EPIPE || result == -ECONNRESET)
        frame_writer_free(&client->writer);
    else if (result < 0 && result != -EAGAIN)
        client_fail_errno(client, -result);
}

static void client_send(armcld_client *client, const Armcld__V1__Request *message, int fd)
{
    if (!client_is_usable(client))
        return;
    int result = frame_queue(&client->writer, &message->base, fd);
    if (result < 0)
        client_fail_errno(client, -result);
    else
        client_flush(client);
}

static void client_number(armcld_client *client, Armcld__V1__Request *message)
{
    message->has_id = true;
    message->id = ++client->last_id;
}

void client_cancel(armcld_client *client, const struct request *request)
{
    Armcld__V1__Cancel cancel = ARMCLD__V1__CANCEL__INIT;
    cancel.has_request = true;
    cancel.request = request->id;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_CANCEL;
    message.cancel = &cancel;
    client_number(client, &message);
    client_send(client, &message, -1);
}

void client_release(armcld_client *client, uint64_t handle)
{
    Armcld__V1__Release release = ARMCLD__V1__RELEASE__INIT;
    release.has_handle = true;
    release.handle = handle;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_RELEASE;
    message.release = &release;
    client_number(client, &message);
    client_send(client, &message, -1);
}

void request_clear(armcld_client *client, struct request *request)
{
    if (request->open) {
        TAILQ_REMOVE(&client->open_requests, request, link);
        request->open = false;
        client_cancel(client, request);
    }
    failure_clear(&request->failure);
    armcld__v1__reply__free_unpacked(request->reply, NULL);
    request->reply = NULL;
    armcld__v1__graph_info__free_unpacked(request->outline, NULL);
    request->outline = NULL;
}

armcld_error client_start(armcld_client *client, struct request *request,
                          Armcld__V1__Request *message, int fd)
{
    request_clear(client, request);
    client_number(client, message);
    client_send(client, message, fd);
    if (client->failure.code)
        return failure_report(&client->failure);
    request->id = message->id;
    request->open = true;
    TAILQ_INSERT_TAIL(&client->open_requests, request, link);
    return ARMCLD_OK;
}

void payload_set_bytes(Armcld__V1__Payload *payload, const void *data, size_t size, bool chunked)
{
    if (chunked && size) {
        payload->kind_case = ARMCLD__V1__PAYLOAD__KIND_CHUNKED_SIZE;
        payload->chunked_size = size;
    } else {
        payload->kind_case = ARMCLD__V1__PAYLOAD__KIND_DATA;
        payload->data = (ProtobufCBinaryData){size, (uint8_t *)(size ? data : "")};
    }
}

void client_send_chunks(armcld_client *client, const struct request *request, size_t index,
                        const void *data, size_t size)
{
    Armcld__V1__Chunk chunk = ARMCLD__V1__CHUNK__INIT;
    chunk.has_index = chunk.has_data = true;
    chunk.index = (uint32_t)index;
    Armcld__V1__Request message = ARMCLD__V1__REQUEST__INIT;
    message.has_id = true;
    message.id = request->id;
    message.kind_case = ARMCLD__V1__REQUEST__KIND_CHUNK;
    message.chunk = &chunk;
    for (size_t sent = 0; sent < size; sent += chunk.data.len) {
        chunk.data.data = (uint8_t *)data + sent;
        chunk.data.len = size - sent < CHUNK_BYTES ? size - sent : CHUNK_BYTES;
        client_send(client, &message, -1);
    }
}

static armcld_error reply_code(const Armcld__V1__Error *error)
{
    return error->code ? (armcld_error)error->code : ARMCLD_ERROR_INTERNAL;
}

static const char *reply_message(const Armcld__V1__Error *error)
{
    return error->message ? error->message : "the daemon gave no reason";
}

static void client_handle_unclaimed(armcld_client *client, const Armcld__V1__Reply *reply)
{
    if (reply->kind_case == ARMCLD__V1__REPLY__KIND_ERROR && reply->id == 0)
        client_fail(client, reply_code(reply->error), reply_message(reply->error));
    else if (reply->kind_case == ARMCLD__V1__REPLY__KIND_GRAPH && reply->graph->handle)
        client_release(client, reply->graph->handle);
    else if (reply->kind_case == ARMCLD__V1__REPLY__KIND_REGION)
        client_release(client, reply->region->handle);
}

// Takes the reply over.
static void client_handle(armcld_client *client, Armcld__V1__Reply *reply)
{
    // Replies mostly come in order, so the search is short.
    struct request *request = TAILQ_FIRST(&client->open_requests);
    while (request && request->id != reply->id)
        request = TAILQ_NEXT(request, link);

    if (!request) {
        client_handle_unclaimed(client, reply);
    } else if (reply->kind_case == request->expected) {
        request->reply = reply;
        request_end(client, request);
        return;
    } else if (reply->kind_case == ARMCLD__V1__REPLY__KIND_ERROR) {
        failure_set(&request->failure, reply_code(reply->error), "%s", reply_message(reply->error));
        if (reply->error->model && !request->outline) {
            request->outline = reply->error->model;
            reply->error->model = NULL;
        }
        request_end(client, request);
    } else if (request->on_part) {
        request->on_part(request, reply);
    }
    armcld__v1__reply__free_unpacked(reply, NULL);
}

// Reads once. False if there was nothing to read.
static bool client_receive(armcld_client *client)
{
    ssize_t size = frame_receive(&client->reader, client->fd);
    if (size <= 0) {
        if (size != -EAGAIN)
            client_fail_errno(client, (int)-size);
        return false;
    }
    struct frame frame;
    int found;
    while (!client->failure.code &&
           (found = frame_next(&client->reader, BASE_FRAME_BYTES, &frame))) {
        Armcld__V1__Reply *reply =
            found > 0 ? armcld__v1__reply__unpack(NULL, frame.size, frame.bytes) : NULL;
        if (reply)
            client_handle(client, reply);
        else
            client_fail(client, ARMCLD_ERROR_PROTOCOL,
                        "the reply is not one of armcld's; does another program own the socket?");
    }
    return !client->failure.code;
}

armcld_error armcld_process(armcld_client *client)
{
    if (client_is_usable(client))
        client_flush(client);
    for (int i = 0; i < MAX_READS && !client->failure.code && client_receive(client); i++)
        continue;
    return failure_report(&client->failure);
}

static int64_t now_us(void)
{
    return (int64_t)(monotonic_ns() / 1000);
}

// Reads while it writes: the daemon stops reading from a client whose replies pile up.
armcld_error client_wait(armcld_client *client, struct request *request, int timeout_ms)
{
    const int64_t deadline = timeout_ms > 0 ? now_us() + (int64_t)timeout_ms * 1000 : 0;
    if (request->open && client_is_usable(client) && timeout_ms == 0)
        armcld_process(client);
    while (request->open) {
        int64_t left_ms = timeout_ms > 0 ? (deadline - now_us() + 999) / 1000 : timeout_ms;
        if (timeout_ms >= 0 && left_ms <= 0)
            return error_fail(ARMCLD_ERROR_TIMEOUT, "the daemon has not answered within %d ms",
                              timeout_ms);
        struct pollfd watch = {client->fd, armcld_events(client), 0};
        if (poll(&watch, 1, vigil_polls(&client->vigil) ? 0 : (int)left_ms) < 0 && errno != EINTR)
            client_fail_errno(client, errno);
        if (watch.revents & POLLOUT)
            client_flush(client);
        if (watch.revents & ~POLLOUT)
            client_receive(client);
    }
    vigil_end(&client->vigil);
    return failure_report(&request->failure);
}

armcld_error client_exchange(armcld_client *client, struct request *request,
                             Armcld__V1__Request *message, int fd, Armcld__V1__Reply **reply)
{
    armcld_error error = client_start(client, request, message, fd);
    if (!error)
        error = client_wait(client, request, client->timeout_ms);
    *reply = request->reply;
    request->reply = NULL;
    request_clear(client, request);
    return error;
}

armcld_error client_call(armcld_client *client, Armcld__V1__Request *message, int fd,
                         Armcld__V1__Reply__KindCase expected, Armcld__V1__Reply **reply)
{
    return client_exchange(client, &(struct request){.expected = expected}, message, fd, reply);
}

int armcld_fd(const armcld_client *client)
{
    return client->fd;
}

short armcld_events(const armcld_client *client)
{
    return frame_unsent(&client->writer) ? POLLIN | POLLOUT : POLLIN;
}

void armcld_set_reconnect(armcld_client *client, bool enabled)
{
    client->reconnects = enabled;
}

void armcld_set_timeout(armcld_client *client, int timeout_ms)
{
    client->timeout_ms = timeout_ms;
}

armcld_client *client_ref(armcld_client *client)
{
    client->references++;
    return client;
}

void client_unref(armcld_client *client)
{
    if (--client->references)
        return;
    failure_clear(&client->failure);
    free(client);
}

void armcld_disconnect(armcld_client *client)
{
    if (!client)
        return;
    // Its shutdown() ends the connection even if a forked child still has the descriptor.
    client_fail(client, ARMCLD_ERROR_CONNECTION, "the client was disconnected");
    close(client->fd);
    client->fd = -1;
    frame_reader_free(&client->reader);
    client_unref(client);
}
