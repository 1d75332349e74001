// A request that stays open after its frame has been read. Each kind embeds this as its first
// member.
#pragma once

#include "daemon/server/connection.h"

struct request_kind {
    // Past the user's quota of open requests it is still taken: something else bounds it.
    bool is_exempt;
    // The next bytes of a chunked payload. It may end the request.
    void (*take_chunk)(struct request *request, const Armcld__V1__Chunk *chunk);
    // Whether it can be freed at once. If not, it sets about ending soon. NULL means never.
    bool (*stop)(struct request *request);
    // Gives back what the request holds, but not its own memory.
    void (*clear)(struct request *request);
};

struct request {
    uint64_t id;
    const struct request_kind *kind;
    struct connection *connection;
    struct charge slot;
    uint64_t weight, backlog_bytes; // its part of the connection's backlog
    bool uploading;
    bool cancelled;
    TAILQ_ENTRY(request) link;       // in its connection
    TAILQ_ENTRY(request) queue_link; // in whichever queue it waits
};

// A zeroed object of `size` bytes. NULL on failure.
void *request_new(struct connection *connection, uint64_t id, const struct request_kind *kind,
                  size_t size, struct status *status);

// For a request that needs nothing more from its client. The weight of a run is 1.
void request_join_backlog(struct request *request, uint64_t weight, uint64_t bytes);

// Each of these ends and frees the request. request_free sends nothing.
void request_finish(struct request *request, Armcld__V1__Reply *reply);
void request_fail(struct request *request, const struct status *error);
void request_fail_as_cancelled(struct request *request);
void request_free(struct request *request);

void request_take_chunk(struct request *request, const Armcld__V1__Chunk *chunk);
void request_cancel(struct request *request);

// The client will send no more.
void requests_end_uploads(struct connection *connection);
// The client is gone.
void requests_abandon(struct connection *connection);
