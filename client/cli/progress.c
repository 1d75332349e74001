#include "client/cli/progress.h"

#include <pthread.h>
#include <stdarg.h>
#include <unistd.h>

#include "client/cli/session.h"

static bool is_shown;

void progress_show(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("\r\033[K", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    is_shown = true;
}

void progress_clear(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}

struct watcher {
    armcld_client *client;
    _Atomic bool is_done;
};

static void *watch_compiling(void *context)
{
    struct watcher *watcher = context;
    const double start = now_s();
    uint64_t before = UINT64_MAX;
    do {
        CLEANUP(status_close) armcld_status *status = NULL;
        if (armcld_status_get(watcher->client, &status))
            break;
        const uint64_t compiled = armcld_status_number(status, "programs_compiled");
        before = compiled < before ? compiled : before;
        progress_show("Testing kernels: %llu programs compiled, %.0f s",
                      (unsigned long long)(compiled - before), now_s() - start);
        sleep_until(now_s() + 0.25);
    } while (!watcher->is_done);
    return NULL;
}

bool self_test_with_progress(const struct options *options, armcld_client *client,
                             armcld_status **result)
{
    struct watcher watcher = {0};
    pthread_t thread;
    const bool watches = isatty(STDERR_FILENO) &&
                         session_connect_briefly(options, &watcher.client) &&
                         pthread_create(&thread, NULL, watch_compiling, &watcher) == 0;
    const bool has_run = check(armcld_self_test(client, result));
    watcher.is_done = true;
    if (watches)
        pthread_join(thread, NULL);
    armcld_disconnect(watcher.client);
    progress_clear();
    return has_run;
}
