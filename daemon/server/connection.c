#include "daemon/server/connection.h"

#include <unistd.h>

#include "daemon/server/journal.h"
#include "daemon/server/message.h"
#include "proto/limits.h"

struct connection_list connections = TAILQ_HEAD_INITIALIZER(connections);
struct totals totals;

// ---------------------------------------------------------------- replies

static void send_error(struct connection *connection, uint64_t id, const struct status *error,
                       Armcld__V1__GraphInfo *model)
{
    struct status copy = *error;
    Armcld__V1__Error message = ARMCLD__V1__ERROR__INIT;
    SET(message, code, (Armcld__V1__ErrorCode)copy.code);
    message.message = copy.message;
    message.model = model;
    message_make_utf8(&message.base);
    Armcld__V1__Reply reply = REPLY(ERROR, error, &message);
    SET(reply, id, id);
    channel_send(&connection->channel, &reply.base, -1);
}

void connection_reply_refusal(struct connection *connection, uint64_t id,
                              const struct status *error, Armcld__V1__GraphInfo *model)
{
    if (!connection->channel.open)
        return;
    connection->errors++;
    totals.errors++;
    journal_about_client(id ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING, &connection->peer, "%s",
                         error->message);
    send_error(connection, id, error, model);
}

void connection_reply_error(struct connection *connection, uint64_t id, const struct status *error)
{
    connection_reply_refusal(connection, id, error, NULL);
}

void connection_reply(struct connection *connection, uint64_t id, Armcld__V1__Reply *reply)
{
    SET(*reply, id, id);
    const size_t size = armcld__v1__reply__get_packed_size(reply);
    if (size > BASE_FRAME_BYTES) {
        struct status error;
        status_set(&error, STATUS_LIMIT, "the reply would have %zu bytes; a reply has at most %d",
                   size, BASE_FRAME_BYTES);
        connection_reply_error(connection, id, &error);
        return;
    }
    message_make_utf8(&reply->base);
    channel_send(&connection->channel, &reply->base, -1);
}

void connection_reply_done(struct connection *connection, uint64_t id)
{
    Armcld__V1__Done done = ARMCLD__V1__DONE__INIT;
    connection_reply(connection, id, &REPLY(DONE, done, &done));
}

// ---------------------------------------------------------------- permissions

static bool is_trusted(const struct connection *connection)
{
    if (connection->peer.uid == 0 || connection->peer.uid == geteuid())
        return true;
    bool is_member = connection->peer.gid == config.priority_group;
    for (size_t i = 0; i < connection->group_count; i++)
        is_member |= connection->groups[i] == config.priority_group;
    return config.has_priority_group && is_member;
}

bool connection_check_trusted(const struct connection *connection, const char *action,
                              struct status *status)
{
    return is_trusted(connection) ||
           status_fail(
               status, STATUS_PERMISSION,
               "uid %u may not %s; it is for root, the daemon's user and the members of the "
               "configured priority_group",
               connection->peer.uid, action);
}

bool connection_check_priority(const struct connection *connection, Armcld__V1__Priority priority,
                               struct status *status)
{
    if (!protobuf_c_enum_descriptor_get_value(&armcld__v1__priority__descriptor, (int)priority))
        return status_fail(status, STATUS_PARAM,
                           "the priority is %d; it must be 0 (normal), 1 (high) or 2 (low)",
                           (int)priority);
    return priority != ARMCLD__V1__PRIORITY__PRIORITY_HIGH ||
           connection_check_trusted(connection, "use high priority", status);
}

void connection_drop(struct connection *connection)
{
    if (--connection->holds == 0)
        connection->destroy(connection);
}

bool connections_are_idle(void)
{
    const struct connection *connection;
    TAILQ_FOREACH (connection, &connections, link)
        if (!TAILQ_EMPTY(&connection->requests) || frame_unsent(&connection->channel.writer))
            return false;
    return true;
}
