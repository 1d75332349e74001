#include "daemon/server/server.h"

#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/base/text.h"
#include "daemon/server/catalog.h"
#include "daemon/server/escort.h"
#include "daemon/server/follower.h"
#include "daemon/server/intake.h"
#include "daemon/server/journal.h"
#include "daemon/server/listener.h"
#include "daemon/server/model.h"
#include "daemon/server/quarantine.h"
#include "daemon/server/rehearsal.h"
#include "daemon/server/report.h"
#include "daemon/server/source.h"
#include "daemon/server/spool.h"
#include "daemon/server/tune.h"
#include "proto/vigil.h"
#include "proto/worker_board.h"

enum {
    DRAIN_POLL_MS = 5,
    // Once only clients are awaited, to send or to read, they get this long.
    CLIENT_GRACE_MS = 3000,
    DRAIN_TIMEOUT_MS = 30000,
    PARENT_SIGNAL = SIGUSR1,
};

static const struct server_options *options;
static struct supervisor supervisor;
static uv_timer_t watchdog_timer, drain_timer;
static bool was_up, draining, worker_told_to_stop;
static uint64_t drain_start_ms, last_work_ms;
static int exit_code;

static const Armcld__V1__DeviceStatus *reported_device(void)
{
    static const Armcld__V1__DeviceStatus unknown = ARMCLD__V1__DEVICE_STATUS__INIT;
    const Armcld__Worker__Report *report = supervisor_facts(&supervisor).report;
    return report && report->device ? report->device : &unknown;
}

// ---------------------------------------------------------------- systemd

static void notify_state(const char *prefix)
{
    const char *fault = supervisor_fault(&supervisor);
    char line[256];
    if (fault)
        snprintf(line, sizeof(line), "The device is down: %.200s", fault);
    else
        snprintf(line, sizeof(line), "Serving on %s", reported_device()->name ?: "?");
    text_make_one_line(line);
    sd_notifyf(false, "%sSTATUS=%s", prefix, line);
}

static void feed_watchdog(uv_timer_t *timer)
{
    (void)timer;
    sd_notify(false, "WATCHDOG=1");
}

static void start_watchdog(void)
{
    uint64_t microseconds;
    if (sd_watchdog_enabled(true, &microseconds) <= 0)
        return;
    uv_timer_init(uv_default_loop(), &watchdog_timer);
    uv_timer_start(&watchdog_timer, feed_watchdog, 0, microseconds / 3000 + 1);
}

// ---------------------------------------------------------------- stopping

static void stop_worker(void)
{
    worker_told_to_stop = true;
    supervisor_stop(&supervisor);
    // What still waits for a worker is told why none will come.
    models_follow_worker();
    reports_follow_worker();
}

static void on_drain_poll(uv_timer_t *timer)
{
    const uint64_t now = uv_now(timer->loop);
    if (supervisor_has_calls(&supervisor) || models_are_awaited() || jobs_are_pending())
        last_work_ms = now;
    if (worker_told_to_stop) {
        if (supervisor_has_stopped(&supervisor))
            uv_stop(timer->loop);
    } else if (connections_are_idle() || now > last_work_ms + CLIENT_GRACE_MS) {
        stop_worker();
    } else if (now > drain_start_ms + DRAIN_TIMEOUT_MS) {
        log_warning("work is still running after %d s; stopping anyway", DRAIN_TIMEOUT_MS / 1000);
        stop_worker();
    }
}

static void drain(void)
{
    if (draining)
        return;
    draining = true;
    sd_notify(false, "STOPPING=1\nSTATUS=Finishing open requests");
    listener_stop();
    intake_drain();
    catalog_stop();
    tunes_stop();
    drain_start_ms = last_work_ms = uv_now(uv_default_loop());
    uv_timer_init(uv_default_loop(), &drain_timer);
    uv_timer_start(&drain_timer, on_drain_poll, DRAIN_POLL_MS, DRAIN_POLL_MS);
}

// ---------------------------------------------------------------- reloading

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void on_catalog_change(void)
{
    sources_follow_catalog();
    followers_follow_catalog();
}

static void reload(void)
{
    if (draining)
        return;
    if (was_up)
        sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, monotonic_ns() / 1000);
    struct config loaded;
    struct status status;
    if (config_load(&loaded, &options->flags, &status)) {
        if (!same_text(loaded.device, config.device) ||
            !same_text(loaded.cache_dir, config.cache_dir) ||
            loaded.limits[LIMIT_CACHE_BYTES] != config.limits[LIMIT_CACHE_BYTES])
            log_warning("device, cache_dir and cache_bytes take effect when the worker next "
                        "starts; restart the daemon to apply them now");
        config_free(&config);
        config = loaded;
        log_set_level(config.log_level);
        quarantine_clear();
        catalog_update(&supervisor, on_catalog_change);
        log_info("reloaded the configuration");
    } else {
        log_error("%s; keeping the previous configuration", status.message);
    }
    if (was_up)
        notify_state("READY=1\n");
}

static void on_signal(uv_signal_t *handle, int signal)
{
    (void)handle;
    if (signal == SIGHUP) {
        reload();
    } else if (signal == SIGINT && draining) {
        log_warning("interrupted again; exiting at once");
        _exit(EXIT_FAILURE);
    } else if (signal != PARENT_SIGNAL || (options->parent && getppid() != options->parent)) {
        log_info("stopping");
        drain();
    }
}

static void watch_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, PARENT_SIGNAL};
    static uv_signal_t handles[COUNT_OF(numbers)];
    sigset_t ours;
    sigemptyset(&ours);
    sigaddset(&ours, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(uv_default_loop(), &handles[i]);
        uv_signal_start(&handles[i], on_signal, numbers[i]);
        sigaddset(&ours, numbers[i]);
    }
    // A mask is inherited from whichever thread started us.
    pthread_sigmask(SIG_UNBLOCK, &ours, NULL);
    signal(SIGPIPE, SIG_IGN);
    // The kernel also sends this when only the parent's thread ends, so on_signal looks again.
    if (options->parent) {
        prctl(PR_SET_PDEATHSIG, PARENT_SIGNAL);
        raise(PARENT_SIGNAL);
    }
}

// ---------------------------------------------------------------- starting

static void on_worker_up(void)
{
    const Armcld__V1__DeviceStatus *device = reported_device();
    log_info("%s %s (%s; %s, driver %s)", was_up ? "a new worker is using" : "using",
             device->name ?: "?", device->type ?: "?", device->platform ?: "?",
             device->driver ?: "?");
    if (!draining)
        notify_state("READY=1\n");
    was_up = true;
    models_follow_worker();
}

static void on_worker_down(void)
{
    notify_state("");
    models_follow_worker();
    reports_follow_worker();
    if (!was_up) {
        exit_code = EXIT_FAILURE;
        drain();
    }
}

static bool worker_owes_answers(void)
{
    return supervisor_has_calls(&supervisor);
}

// Each region and connection is a descriptor, and the quotas bound them.
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int server_run(const struct server_options *given)
{
    static const struct supervisor_hooks hooks = {on_worker_up, on_worker_down, models_blame,
                                                  reports_follow_worker, models_charge_spare};
    options = given;
    journal_start();
    raise_descriptor_limit();
    watch_signals();
    struct status status;
    if (!listener_start(options->socket_path, &supervisor, &status)) {
        log_error("%s", status.message);
        return EXIT_FAILURE;
    }
    start_watchdog();
    channels_start(worker_owes_answers);
    if (vigil_has_spare_cores())
        escort_start(rehearsal_start);
    jobs_start();
    reports_start();
    spools_start();
    supervisor_start(&supervisor, &hooks);
    catalog_update(&supervisor, on_catalog_change);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    jobs_stop();
    return exit_code;
}
