// The connection: it queues requests, and hands each reply to the request with its id.
#pragma once

#include <sys/queue.h>
#include <sys/types.h>
#include <sys/un.h>

#include "client/lib/error.h"
#include "proto/armcld.pb-c.h"
#include "proto/frame.h"
#include "proto/limits.h"
#include "proto/vigil.h"

struct request {
    TAILQ_ENTRY(request) link;
    uint64_t id;
    bool open;
    Armcld__V1__Reply__KindCase expected;
    struct failure failure;
    Armcld__V1__Reply *reply;       // the final one, if it is of the expected kind
    Armcld__V1__GraphInfo *outline; // of a model that was refused
    // Both are optional, and may set the failure.
    void (*on_part)(struct request *request, const Armcld__V1__Reply *reply);
    void (*on_end)(struct request *request);
};

struct armcld_client {
    unsigned references; // the caller's, and one for each model and region
    pid_t owner;         // a forked child shares the socket, and must leave it alone
    int fd;
    int timeout_ms;
    struct sockaddr_un address;
    armcld_priority priority;
    char name[MAX_NAME_BYTES + 1];
    bool reconnects;
    unsigned generation; // counts connections; a handle is good only on the one that gave it
    uint64_t last_id;
    struct failure failure; // once set, the connection is over
    struct frame_reader reader;
    struct frame_writer writer;
    struct vigil vigil;
    TAILQ_HEAD(, request) open_requests;
    TAILQ_HEAD(, armcld_run) finished_runs;
};

armcld_client *client_ref(armcld_client *client);
void client_unref(armcld_client *client);

// Connects anew if that is needed and wanted. It comes before each request that a caller asks for.
armcld_error client_restore(armcld_client *client);
// Ends the connection and every open request.
void client_fail(armcld_client *client, armcld_error code, const char *message);

// Points to the bytes, or announces them as chunks.
void payload_set_bytes(Armcld__V1__Payload *payload, const void *data, size_t size, bool chunked);

// Gives the message an id and sends it, with `fd` unless that is -1. Never blocks.
armcld_error client_start(armcld_client *client, struct request *request,
                          Armcld__V1__Request *message, int fd);
// The bytes of a chunked payload. A failure ends the request.
void client_send_chunks(armcld_client *client, const struct request *request, size_t index,
                        const void *data, size_t size);
// The request's outcome, or ARMCLD_ERROR_TIMEOUT while it is open.
armcld_error client_wait(armcld_client *client, struct request *request, int timeout_ms);
// Starts a request and waits for it. The caller frees the reply.
armcld_error client_call(armcld_client *client, Armcld__V1__Request *message, int fd,
                         Armcld__V1__Reply__KindCase expected, Armcld__V1__Reply **reply);
// The same, for a request that has callbacks.
armcld_error client_exchange(armcld_client *client, struct request *request,
                             Armcld__V1__Request *message, int fd, Armcld__V1__Reply **reply);

// Nobody waits for the replies to these two.
void client_cancel(armcld_client *client, const struct request *request);
void client_release(armcld_client *client, uint64_t handle);

// Frees the outcome. An open request is cancelled, and its replies are dropped.
void request_clear(armcld_client *client, struct request *request);
