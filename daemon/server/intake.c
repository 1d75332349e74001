#include "daemon/server/intake.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/text.h"
#include "daemon/base/util.h"
#include "daemon/server/escort.h"
#include "daemon/server/handle.h"
#include "daemon/server/message.h"
#include "daemon/server/report.h"
#include "daemon/server/run.h"
#include "daemon/server/source.h"
#include "daemon/server/spool.h"
#include "daemon/server/tune.h"
#include "proto/limits.h"

enum {
    // Far below the quotas, so that a client that never reads leaves its user's others theirs.
    PAUSE_AT_WEIGHT = 1024,
    PAUSE_AT_BACKLOG_BYTES = 64 << 20,
    PAUSE_AT_UNSENT_BYTES = 8 << 20,
    // Room to decode a run with as many tensors as a graph can have in practice.
    REQUEST_SPARE_BYTES = 4 << 20,
    MAX_WAITING_FDS = 4,
    READ_AHEAD_BYTES = 1 << 20,
    MAX_CANCEL_BYTES = 32,
};

static uint64_t last_connection_id;
static bool draining;

// ---------------------------------------------------------------- requests

static bool greet(struct connection *connection, uint64_t id, const Armcld__V1__Hello *hello,
                  struct status *status)
{
    if (connection->greeted)
        return status_fail(status, STATUS_PROTOCOL, "this connection has already sent its hello");
    if (hello->has_version && hello->version == 0)
        return status_fail(status, STATUS_PROTOCOL, "the version is 0; versions start at 1");
    if (!connection_check_priority(connection, hello->priority, status))
        return false;
    if (hello->name && strlen(hello->name) > MAX_NAME_BYTES)
        return status_fail(status, STATUS_LIMIT,
                           "the connection's name has %zu bytes; the limit is %d",
                           strlen(hello->name), MAX_NAME_BYTES);
    snprintf(connection->name, sizeof(connection->name), "%s", hello->name ?: "");
    text_make_one_line(connection->name);
    connection->greeted = true;
    connection->priority = connection->last_priority = hello->priority;

    struct limit_list limits;
    Armcld__V1__Welcome welcome = ARMCLD__V1__WELCOME__INIT;
    SET(welcome, version, PROTOCOL_VERSION);
    SET(welcome, max_frame_bytes, (uint32_t)connection->frame_bytes);
    welcome.daemon_version = PACKAGE_VERSION;
    welcome.limits = report_limits(&limits);
    welcome.n_limits = LIMIT_COUNT;
    connection_reply(connection, id, &REPLY(WELCOME, welcome, &welcome));
    return true;
}

static void cancel_request(struct connection *connection, const Armcld__V1__Cancel *message)
{
    struct request *target = id_map_find(&connection->requests_by_id, message->request);
    if (target)
        request_cancel(target);
}

static bool cancel(struct connection *connection, uint64_t id, const Armcld__V1__Cancel *message)
{
    cancel_request(connection, message);
    connection_reply_done(connection, id);
    return true;
}

// On failure the caller sends the error.
static bool begin(struct connection *connection, const Armcld__V1__Request *request,
                  struct status *status)
{
    const uint64_t id = request->id;
    // These two only give things back, so nothing refuses them.
    if (request->kind_case == ARMCLD__V1__REQUEST__KIND_CANCEL)
        return cancel(connection, id, request->cancel);
    if (request->kind_case == ARMCLD__V1__REQUEST__KIND_RELEASE)
        return handle_release(connection, id, request->release->handle, status);
    if (draining)
        return status_fail(status, STATUS_SHUTTING_DOWN, "the daemon is shutting down");
    if (!user_check(connection->user, LIMIT_UNREAD_BYTES, 1, status))
        return false;

    switch (request->kind_case) {
    case ARMCLD__V1__REQUEST__KIND_HELLO:
        return greet(connection, id, request->hello, status);
    case ARMCLD__V1__REQUEST__KIND_VALIDATE:
        return source_begin(connection, id, request->validate, false, status);
    case ARMCLD__V1__REQUEST__KIND_PREPARE:
        return source_begin(connection, id, request->prepare, true, status);
    case ARMCLD__V1__REQUEST__KIND_RUN:
        return run_begin(connection, id, request->run, status);
    case ARMCLD__V1__REQUEST__KIND_REGISTER_REGION:
        return handle_register_region(connection, id, status);
    case ARMCLD__V1__REQUEST__KIND_STATUS:
        return report_begin(connection, id, false, status);
    case ARMCLD__V1__REQUEST__KIND_SELF_TEST:
        return report_begin(connection, id, true, status);
    case ARMCLD__V1__REQUEST__KIND_TUNE:
        return tune_begin(connection, id, request->tune, status);
    default:
        return status_fail(status, STATUS_UNSUPPORTED,
                           "the request is of no kind that armcld " PACKAGE_VERSION " knows");
    }
}

// False if the connection cannot go on.
static bool take_frame(struct connection *connection, const struct frame *frame,
                       struct status *status)
{
    CLEANUP(message_memory_free) struct message_memory memory;
    const Armcld__V1__Request *request = message_decode(
        &memory, &armcld__v1__request__descriptor, frame->bytes, frame->size, REQUEST_SPARE_BYTES);
    if (!request && memory.exhausted)
        return status_fail(status, STATUS_LIMIT,
                           "a frame of %zu bytes takes over %d bytes more than that to decode",
                           frame->size, REQUEST_SPARE_BYTES);
    if (!request)
        return status_fail(status, STATUS_PROTOCOL, "a frame of %zu bytes is not a valid Request",
                           frame->size);
    if (request->id == 0)
        return status_fail(status, STATUS_PROTOCOL, "a request's id is 0; ids start at 1");
    if (!connection->greeted && request->kind_case != ARMCLD__V1__REQUEST__KIND_HELLO)
        return status_fail(status, STATUS_PROTOCOL, "the first request must be a hello");

    if (connection->last_priority != ARMCLD__V1__PRIORITY__PRIORITY_HIGH && connection->greeted)
        escort_note_neighbour();
    struct request *open = id_map_find(&connection->requests_by_id, request->id);
    if (request->kind_case == ARMCLD__V1__REQUEST__KIND_CHUNK) {
        // The chunks of a refused request may already be on their way.
        if (open)
            request_take_chunk(open, request->chunk);
        return true;
    }
    if (open)
        return status_fail(status, STATUS_PROTOCOL,
                           "id %" PRIu64 " belongs to a request that is still open", request->id);
    if (!begin(connection, request, status))
        connection_reply_error(connection, request->id, status);
    return true;
}

// ---------------------------------------------------------------- the socket

static bool is_paused(const struct connection *connection)
{
    // One run, however large, leaves the way open for its cancel.
    return connection->backlog_weight >= PAUSE_AT_WEIGHT ||
           (connection->backlog_weight > 1 &&
            connection->backlog_bytes >= PAUSE_AT_BACKLOG_BYTES) ||
           frame_unsent(&connection->channel.writer) >= PAUSE_AT_UNSENT_BYTES;
}

static bool close_stray_fds(struct connection *connection, struct status *status)
{
    struct frame_reader *reader = &connection->channel.reader;
    bool any = false;
    for (int fd;
         (fd = reader->buffer.fd_count > MAX_WAITING_FDS ? frame_take_fd(reader)
                                                         : frame_take_stray_fd(reader)) >= 0;) {
        user_close(connection->user, fd);
        any = true;
    }
    return !any || user_check(connection->user, LIMIT_DESCRIPTORS, 1, status);
}

// Stops at a pause, or else when no whole frame is left.
static bool take_frames(struct connection *connection, struct status *status)
{
    while (!is_paused(connection)) {
        struct frame frame;
        const int found = frame_next(&connection->channel.reader, connection->frame_bytes, &frame);
        if (found < 0)
            return status_fail(status, STATUS_LIMIT,
                               "a frame announces %zu bytes, past the limit %s = %zu; its length "
                               "is little-endian, and large payloads go in chunks",
                               frame.size, limit_name(LIMIT_FRAME_BYTES), connection->frame_bytes);
        if (!found)
            break;
        if (!take_frame(connection, &frame, status))
            return false;
    }
    return close_stray_fds(connection, status);
}

// A cancel may lie behind frames that have to wait. It is answered in its turn, and acts at once.
// Returns whether to read on for more.
static bool look_for_cancels(struct connection *connection)
{
    const struct frame_buffer *buffer = &connection->channel.reader.buffer;
    for (struct frame frame;
         frame_peek(&connection->channel.reader, &connection->peeked, &frame);) {
        if (frame.size > MAX_CANCEL_BYTES)
            continue;
        CLEANUP(message_memory_free) struct message_memory memory;
        const Armcld__V1__Request *request =
            message_decode(&memory, &armcld__v1__request__descriptor, frame.bytes, frame.size,
                           REQUEST_SPARE_BYTES);
        if (request && request->kind_case == ARMCLD__V1__REQUEST__KIND_CANCEL)
            cancel_request(connection, request->cancel);
    }
    return !buffer->fd_count && buffer->end - buffer->start < READ_AHEAD_BYTES;
}

static void destroy(struct connection *connection)
{
    handles_free(connection);
    spools_free(connection);
    if (connection->share_generation &&
        connection->share_generation == supervisor_generation(connection->supervisor))
        supervisor_send(connection->supervisor,
                        &COMMAND(REMOVE_CONNECTION, remove_connection, connection->id), -1);
    TAILQ_REMOVE(&connections, connection, link);
    free(connection->groups);
    free(connection);
}

static void on_closed(uv_handle_t *handle)
{
    connection_drop(CONTAINER_OF(handle, struct connection, channel.poll));
}

static void connection_close(struct connection *connection)
{
    struct channel *channel = &connection->channel;
    if (!channel->open)
        return;
    for (int fd; (fd = frame_take_fd(&channel->reader)) >= 0;)
        user_close(connection->user, fd);
    channel_close(channel, on_closed);
    shutdown(channel->fd, SHUT_RDWR);
    user_close(connection->user, channel->fd);
    charge_return(&connection->slot);
    charge_return(&connection->descriptor);
    charge_return(&connection->unsent);
    requests_abandon(connection);
}

static void refuse(struct connection *connection, const struct status *why)
{
    connection_reply_error(connection, 0, why);
    channel_flush(&connection->channel);
    connection_close(connection);
}

static void serve(struct channel *channel)
{
    struct connection *connection = CONTAINER_OF(channel, struct connection, channel);
    struct status status;
    if (!channel->broken && !take_frames(connection, &status)) {
        refuse(connection, &status);
        return;
    }
    const bool has_taken_all = !is_paused(connection);
    const bool reads = has_taken_all || (!channel->broken && look_for_cancels(connection));
    const bool is_over = channel->ended && has_taken_all;
    if (is_over)
        requests_end_uploads(connection);

    runs_stream(connection);
    channel_flush(channel);
    const size_t unsent = frame_unsent(&channel->writer);
    charge_set(&connection->unsent, connection->user, LIMIT_UNREAD_BYTES, unsent);

    if (is_over && !channel->broken && !unsent && TAILQ_EMPTY(&connection->requests) &&
        channel->reader.buffer.start < channel->reader.buffer.end) {
        status_set(&status, STATUS_PROTOCOL, "the stream ended in the middle of a frame");
        refuse(connection, &status);
    } else if (channel->broken || (is_over && !unsent && TAILQ_EMPTY(&connection->requests))) {
        connection_close(connection);
    } else {
        const bool may_resume = !has_taken_all && !is_paused(connection);
        channel_watch(channel, reads, may_resume || !TAILQ_EMPTY(&connection->streaming));
    }
}

static void identify(struct connection *connection)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/comm", connection->peer.pid);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        const ssize_t length = read(file, connection->process, sizeof(connection->process));
        if (length > 0)
            connection->process[length - 1] = '\0';
        close(file);
    }

    const int fd = connection->channel.fd;
    socklen_t size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return;
    connection->groups = malloc(size);
    if (connection->groups &&
        getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, connection->groups, &size) == 0)
        connection->group_count = size / sizeof(gid_t);
}

void intake_accept(struct supervisor *supervisor, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    struct user *user =
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? user_get(peer.uid) : NULL;
    struct connection *connection = user ? calloc(1, sizeof(*connection)) : NULL;
    if (!connection || !channel_open(&connection->channel, fd, serve)) {
        free(connection);
        close(fd);
        return;
    }
    connection->id = ++last_connection_id;
    connection->supervisor = supervisor;
    connection->destroy = destroy;
    connection->peer = peer;
    connection->user = user;
    connection->holds = 1;
    connection->frame_bytes = (size_t)config.limits[LIMIT_FRAME_BYTES];
    TAILQ_INIT(&connection->requests);
    TAILQ_INIT(&connection->streaming);
    TAILQ_INSERT_TAIL(&connections, connection, link);

    struct status status;
    if (charge_take(&connection->slot, user, LIMIT_CONNECTIONS, 1, &status) &&
        charge_take(&connection->descriptor, user, LIMIT_DESCRIPTORS, 1, &status))
        identify(connection);
    else
        refuse(connection, &status);
}

void intake_drain(void)
{
    draining = true;
}
