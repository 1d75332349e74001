// A framed socket on the event loop, to a client or to the worker. What is queued during one round
// of the loop goes out in one write, just before the loop sleeps.
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "proto/frame.h"

struct channel {
    uv_poll_t poll;
    int fd;
    struct frame_reader reader;
    struct frame_writer writer;
    // Called when something has changed: it takes frames, flushes, and says what to watch for.
    void (*serve)(struct channel *channel);
    bool open;
    bool ended;     // the peer will send no more, but may still read
    bool broken;    // the peer is gone, or a message to it was lost
    bool is_urgent; // it is served during an escort
    bool due;
    int events;
    TAILQ_ENTRY(channel) link;
};

// `has_calls` says whether the worker owes an answer, which the loop may poll for.
void channels_start(bool (*has_calls)(void));

bool channel_open(struct channel *channel, int fd, void (*serve)(struct channel *));
// The descriptor is the caller's again at once, and the channel's memory when `closed` is called.
void channel_close(struct channel *channel, uv_close_cb closed);

// These do nothing on a channel that is not open.
void channel_send(struct channel *channel, const ProtobufCMessage *message, int fd);
void channel_serve_soon(struct channel *channel);

void channel_flush(struct channel *channel);
// Unsent bytes are always watched. `more` asks for another round as soon as the socket has room.
void channel_watch(struct channel *channel, bool reading, bool more);
