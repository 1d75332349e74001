#include "daemon/server/journal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "daemon/base/text.h"
#include "daemon/server/config.h"
#include "proto/worker_board.h"

enum { WINDOW_SECONDS = 10 };

struct origin {
    const char *name;
    unsigned burst; // records in one window
    uint64_t window_end_ns;
    uint64_t records;
};

static struct origin from_server = {.name = "server", .burst = 200};
static struct origin from_worker = {.name = "worker", .burst = 200};
static struct origin from_clients = {.name = "client", .burst = 20};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool use_journal;

static void emit(const struct origin *origin, enum log_level level, const struct ucred *client,
                 const char *text)
{
    // Without a client, the list of fields ends early.
    if (!use_journal ||
        sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", level, "SYSLOG_IDENTIFIER=armcld",
                        "ARMCLD_ORIGIN=%s", origin->name, client ? "ARMCLD_CLIENT_PID=%d" : NULL,
                        client ? client->pid : 0, "ARMCLD_CLIENT_UID=%u", client ? client->uid : 0,
                        NULL) < 0)
        log_to_stderr(level, text);
}

static bool admit(struct origin *origin)
{
    const uint64_t now = monotonic_ns();
    if (now >= origin->window_end_ns) {
        origin->window_end_ns = now + WINDOW_SECONDS * UINT64_C(1000000000);
        origin->records = 0;
    }
    if (origin->records++ == origin->burst) {
        char text[128];
        snprintf(text, sizeof(text), "too many %s records; dropping them for up to %d s",
                 origin->name, WINDOW_SECONDS);
        emit(origin, LOG_LEVEL_WARNING, NULL, text);
    }
    return origin->records <= origin->burst;
}

static void record(struct origin *origin, enum log_level level, const struct ucred *client,
                   const char *text)
{
    pthread_mutex_lock(&lock);
    if (level >= LOG_LEVEL_DEBUG || admit(origin))
        emit(origin, level, client, text);
    pthread_mutex_unlock(&lock);
}

static void record_from_server(enum log_level level, const char *text)
{
    record(&from_server, level, NULL, text);
}

void journal_start(void)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat file;
    if (stream && fstat(STDERR_FILENO, &file) == 0) {
        char ours[48];
        snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
        use_journal = strcmp(stream, ours) == 0;
    }
    log_set_sink(record_from_server);
}

void journal_from_worker(enum log_level level, char *text)
{
    if (!text || level > config.log_level)
        return;
    text_make_one_line(text);
    record(&from_worker, level, NULL, text);
}

void journal_about_client(enum log_level level, const struct ucred *client, const char *format, ...)
{
    if (level > config.log_level)
        return;
    char text[1024];
    const int start =
        snprintf(text, sizeof(text), "client with pid %d, uid %u: ", client->pid, client->uid);
    va_list args;
    va_start(args, format);
    vsnprintf(text + start, sizeof(text) - (size_t)start, format, args);
    va_end(args);
    text_make_one_line(text);
    record(&from_clients, level, client, text);
}
