// One client: its socket, its open requests and its handles. It outlives the socket until the last
// request has ended.
#pragma once

#include "daemon/base/id_map.h"
#include "daemon/server/channel.h"
#include "daemon/server/latency.h"
#include "daemon/server/supervisor.h"
#include "daemon/server/user.h"
#include "proto/armcld.pb-c.h"

TAILQ_HEAD(request_list, request);

// The handles of a connection's latest run, for a rehearsal of the next. Either may have been
// released since.
struct cue {
    uint64_t graph;
    uint64_t region, offset; // of the first input; the region is 0 if that was inline
};

struct connection {
    uint64_t id;
    struct supervisor *supervisor;
    struct channel channel;
    struct ucred peer;
    char process[16], name[MAX_NAME_BYTES + 1];
    gid_t *groups;
    size_t group_count;
    struct user *user;
    struct charge slot, descriptor, unsent;
    unsigned holds;                                 // the socket and each open request
    void (*destroy)(struct connection *connection); // after the last

    bool greeted;
    size_t frame_bytes; // as promised at the start, whatever a reload says
    Armcld__V1__Priority priority;
    struct id_map requests_by_id, handles;
    LIST_HEAD(, handle) titled;
    struct request_list requests;
    struct request_list streaming; // runs whose outputs go out as the socket drains
    LIST_HEAD(, spool) spools;
    // What will drain without our reading more. While there is much of it, we do not read.
    uint64_t backlog_weight, backlog_bytes;
    uint64_t peeked; // how far in the stream we have looked for cancels meanwhile

    uint64_t share_generation; // of the worker that keeps a share of device time for it
    Armcld__V1__Priority last_priority;
    struct cue cue;
    uint64_t runs, errors, missed_deadlines, queue_ns, device_ns, device_bytes, region_bytes;
    struct latency latency;
    TAILQ_ENTRY(connection) link;
};

TAILQ_HEAD(connection_list, connection);
extern struct connection_list connections;

// Since the daemon started.
extern struct totals {
    uint64_t runs, errors, missed_deadlines;
} totals;

// Gives up one hold.
void connection_drop(struct connection *connection);

void connection_reply(struct connection *connection, uint64_t id, Armcld__V1__Reply *reply);
void connection_reply_done(struct connection *connection, uint64_t id);
void connection_reply_error(struct connection *connection, uint64_t id, const struct status *error);
// The same, with a description of the model that was refused.
void connection_reply_refusal(struct connection *connection, uint64_t id,
                              const struct status *error, Armcld__V1__GraphInfo *model);

// For what can slow other users down. `action` follows "may not".
bool connection_check_trusted(const struct connection *connection, const char *action,
                              struct status *status);
bool connection_check_priority(const struct connection *connection, Armcld__V1__Priority priority,
                               struct status *status);

// No request is open and no reply is unsent.
bool connections_are_idle(void);
