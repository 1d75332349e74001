#include "daemon/worker/events.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/base/log.h"
#include "proto/frame.h"
#include "proto/worker_board.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct frame_writer writer;

// If the server has gone, the executor finds out by reading.
void send_event(uint64_t id, Armcld__Worker__Event *event)
{
    SET(*event, id, id);
    pthread_mutex_lock(&lock);
    if (frame_queue(&writer, &event->base, -1) != 0)
        abort(); // an event that is lost would leave a client waiting for ever
    frame_flush(&writer, WORKER_SOCKET_FD);
    pthread_mutex_unlock(&lock);
}

void send_error(uint64_t id, const struct status *status)
{
    Armcld__V1__Error error = ARMCLD__V1__ERROR__INIT;
    SET(error, code, (Armcld__V1__ErrorCode)status->code);
    error.message = (char *)status->message;
    SEND_EVENT(id, ERROR, error, &error);
}

static void send_log(enum log_level level, const char *text)
{
    Armcld__Worker__Log log = ARMCLD__WORKER__LOG__INIT;
    SET(log, level, level);
    log.text = (char *)text;
    SEND_EVENT(0, LOG, log, &log);
}

void send_logs_to_server(void)
{
    log_set_sink(send_log);
}
