#include "daemon/server/channel.h"

#include <errno.h>

#include "daemon/base/id_map.h"
#include "daemon/server/escort.h"
#include "proto/vigil.h"

static TAILQ_HEAD(, channel) due_channels = TAILQ_HEAD_INITIALIZER(due_channels);
static uv_prepare_t before_sleep;
static uv_idle_t awake; // while it is active, the loop polls
static struct vigil for_request, for_worker;
static bool (*awaits_worker)(void);
static bool is_escorting; // for the whole of one round

static void clear_due(struct channel *channel)
{
    if (channel->due)
        TAILQ_REMOVE(&due_channels, channel, link);
    channel->due = false;
}

static void on_awake(uv_idle_t *handle)
{
    (void)handle;
}

static struct channel *next_due(void)
{
    struct channel *channel = TAILQ_FIRST(&due_channels);
    while (channel && is_escorting && !channel->is_urgent)
        channel = TAILQ_NEXT(channel, link);
    return channel;
}

static void serve_due(void)
{
    for (struct channel *channel; (channel = next_due());) {
        channel->serve(channel);
        clear_due(channel);
    }
}

static void on_before_sleep(uv_prepare_t *handle)
{
    (void)handle;
    serve_due();
    is_escorting = escort_is_under_way();
    serve_due(); // those that waited for an escort that has just ended
    // For runs that come at a camera's pace, polling would double the CPU time to save one wake-up.
    if (is_escorting || (awaits_worker() ? for_request.was_brief && vigil_polls(&for_worker)
                                         : vigil_polls(&for_request)))
        uv_idle_start(&awake, on_awake);
    else
        uv_idle_stop(&awake);
}

void channels_start(bool (*has_calls)(void))
{
    awaits_worker = has_calls;
    if (vigil_has_spare_cores()) {
        for_request.brief_ns = BRIEF_PAUSE_NS;
        for_worker.brief_ns = BRIEF_ANSWER_NS;
    }
    uv_idle_init(uv_default_loop(), &awake);
    uv_prepare_init(uv_default_loop(), &before_sleep);
    uv_prepare_start(&before_sleep, on_before_sleep);
}

static void on_poll(uv_poll_t *poll, int error, int events)
{
    struct channel *channel = CONTAINER_OF(poll, struct channel, poll);
    // An error is reported only once.
    if (is_escorting && !channel->is_urgent && !error)
        return;
    vigil_end(&for_request);
    vigil_end(&for_worker);
    if (error || (events & UV_PRIORITIZED)) {
        channel->broken = true;
    } else if (events & UV_READABLE) {
        const ssize_t size = frame_receive(&channel->reader, channel->fd);
        channel->ended |= size == 0;
        channel->broken |= size < 0 && size != -EAGAIN;
    }
    channel_serve_soon(channel);
}

bool channel_open(struct channel *channel, int fd, void (*serve)(struct channel *))
{
    *channel = (struct channel){.fd = fd, .serve = serve};
    channel->open = uv_poll_init(uv_default_loop(), &channel->poll, fd) == 0;
    if (channel->open)
        channel_watch(channel, true, false);
    return channel->open;
}

void channel_close(struct channel *channel, uv_close_cb closed)
{
    clear_due(channel);
    channel->open = false;
    frame_reader_free(&channel->reader);
    frame_writer_free(&channel->writer);
    uv_close((uv_handle_t *)&channel->poll, closed);
}

void channel_send(struct channel *channel, const ProtobufCMessage *message, int fd)
{
    if (channel->open && !channel->broken && frame_queue(&channel->writer, message, fd) != 0)
        channel->broken = true;
    channel_serve_soon(channel);
}

void channel_serve_soon(struct channel *channel)
{
    if (channel->open && !channel->due) {
        channel->due = true;
        TAILQ_INSERT_TAIL(&due_channels, channel, link);
    }
}

void channel_flush(struct channel *channel)
{
    const int error = frame_flush(&channel->writer, channel->fd);
    channel->broken |= error && error != -EAGAIN;
}

void channel_watch(struct channel *channel, bool reading, bool more)
{
    // libuv reports a hang-up as whichever events are watched. UV_PRIORITIZED means nothing else
    // here, so it tells a peer that has gone from one that has only stopped writing.
    const int events = (reading && !channel->ended ? UV_READABLE : UV_PRIORITIZED) |
                       (more || frame_unsent(&channel->writer) ? UV_WRITABLE : 0);
    if (events != channel->events)
        uv_poll_start(&channel->poll, events, on_poll);
    channel->events = events;
}
