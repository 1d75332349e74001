#include "client/cli/private_daemon.h"

#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/session.h"
#include "client/cli/text.h"

enum { START_SECONDS = 60, STOP_SECONDS = 60, POLL_US = 2000 };

// Static, for the signal handler. A socket's path must fit 108 bytes.
static char folder[88], socket_path[108];
static pid_t daemon_pid;

static void remove_files(void)
{
    unlink(socket_path);
    rmdir(folder);
}

// The daemon sees to its own end, through --exit-with-parent.
static void on_fatal_signal(int number)
{
    remove_files();
    signal(number, SIG_DFL);
    raise(number);
}

static bool daemon_has_ended(void)
{
    if (daemon_pid && waitpid(daemon_pid, NULL, WNOHANG) != 0)
        daemon_pid = 0;
    return !daemon_pid;
}

// Waits, because the daemon finishes writing its cache.
static void stop_daemon(void)
{
    if (daemon_pid)
        kill(daemon_pid, SIGTERM);
    const double deadline = now_s() + STOP_SECONDS;
    while (!daemon_has_ended()) {
        if (now_s() > deadline)
            kill(daemon_pid, SIGKILL);
        usleep(POLL_US);
    }
    remove_files();
}

// The daemon of this build tree or installation, else the name to look up on PATH.
static char *find_daemon(void)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return format_text("armcld");
    const char *here = dirname(self);
    const char *way = "";
    if (ends_with(here, "/client/.libs"))
        way = "../../daemon/";
    else if (ends_with(here, "/client"))
        way = "../daemon/";
    char *beside = format_text("%s/%sarmcld", here, way);
    if (access(beside, X_OK) == 0)
        return beside;
    free(beside);
    return format_text("armcld");
}

static char *find_cache_folder(const struct options *options)
{
    if (options->cache_dir)
        return format_text("%s", options->cache_dir);
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache == '/')
        return format_text("%s/armcld", cache);
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    return format_text("%s/.cache/armcld", user ? user->pw_dir : home ? home : "");
}

static bool make_socket_folder(void)
{
    const char *const parents[] = {getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (parents[i] && *parents[i] &&
            (size_t)snprintf(folder, sizeof folder, "%s/armcld-XXXXXX", parents[i]) <
                sizeof folder &&
            mkdtemp(folder)) {
            snprintf(socket_path, sizeof socket_path, "%s/armcld.sock", folder);
            return true;
        }
    }
    return fail(ARMCLD_ERROR_FILE, "cannot make a folder in /tmp for the socket: %m");
}

static bool spawn_daemon(const struct options *options)
{
    AUTO_FREE char *program = find_daemon();
    AUTO_FREE char *cache = find_cache_folder(options);
    const char *arguments[] = {program,
                               "--socket",
                               socket_path,
                               "--cache-dir",
                               cache,
                               "--config",
                               "/dev/null",
                               "--log-level",
                               "warning",
                               "--exit-with-parent",
                               options->device ? "--device" : NULL,
                               options->device,
                               NULL};
    // It is not the service that systemd may be watching.
    unsetenv("NOTIFY_SOCKET");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    const int error =
        posix_spawnp(&daemon_pid, program, &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        daemon_pid = 0;
    return !error || fail(ARMCLD_ERROR_CONNECTION, "cannot start %s: %s; is the daemon installed?",
                          program, strerror(error));
}

static bool wait_until_ready(void)
{
    CLEANUP(client_close) armcld_client *client = NULL;
    for (const double deadline = now_s() + START_SECONDS; now_s() < deadline; usleep(POLL_US)) {
        if (daemon_has_ended())
            return fail(ARMCLD_ERROR_CONNECTION, "the private daemon could not start");
        CLEANUP(status_close) armcld_status *status = NULL;
        if ((!client && armcld_connect(socket_path, &client)) || armcld_status_get(client, &status))
            continue;
        if (armcld_status_number(status, "device.up"))
            return true;
        if (*status_text(status, "device.fault"))
            return fail(ARMCLD_ERROR_NO_DEVICE, "the private daemon has no working device");
    }
    return fail(ARMCLD_ERROR_TIMEOUT, "the private daemon has not started within %d s",
                START_SECONDS);
}

const char *private_daemon_socket(const struct options *options)
{
    if (daemon_pid)
        return socket_path;
    if (!make_socket_folder())
        return NULL;
    atexit(stop_daemon);
    const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if (signal(fatal[i], on_fatal_signal) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    return spawn_daemon(options) && wait_until_ready() ? socket_path : NULL;
}
