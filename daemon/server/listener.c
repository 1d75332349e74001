#include "daemon/server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/server/intake.h"

enum { ACCEPTS_AT_ONCE = 16, PAUSE_MS = 100, LOCK_TRIES = 100, LOCK_WAIT_US = 10000 };

static int listener = -1;
static uv_poll_t watcher;
static uv_timer_t pause_timer;
static const char *own_path; // NULL if the socket is systemd's
static struct stat own_file;

static void on_readable(uv_poll_t *poll, int error, int events);

static void watch(uv_timer_t *timer)
{
    (void)timer;
    uv_poll_start(&watcher, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int error, int events)
{
    (void)error;
    (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            intake_accept(poll->data, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (errno != EINTR && errno != ECONNABORTED) {
            // Out of descriptors or memory. The socket stays readable, so we would spin.
            log_warning("cannot accept a connection for now: %s", strerror(errno));
            uv_poll_stop(poll);
            uv_timer_start(&pause_timer, watch, PAUSE_MS, 0);
            return;
        }
    }
}

static bool remove_stale_socket(const struct sockaddr_un *address, struct status *status)
{
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return true;
    if (!S_ISSOCK(file.st_mode))
        return status_fail(status, STATUS_PARAM, "%s exists and is not a socket", path);
    const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int error = connect(probe, address, sizeof(*address)) == 0 ? 0 : errno;
    close(probe);
    if (error == 0 || error == EAGAIN)
        return status_fail(status, STATUS_PARAM,
                           "a daemon is already listening on %s; stop it, or give another --socket",
                           path);
    if (error != ECONNREFUSED || unlink(path) != 0)
        return status_fail(status, STATUS_PARAM, "cannot replace %s: %s", path,
                           strerror(error == ECONNREFUSED ? errno : error));
    log_info("removed the stale socket %s", path);
    return true;
}

static bool bind_socket(const struct sockaddr_un *address, struct status *status)
{
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const mode_t old_mask = umask(0117);
    const bool bound = listener >= 0 && bind(listener, address, sizeof(*address)) == 0;
    umask(old_mask);
    return (bound && listen(listener, SOMAXCONN) == 0 && stat(address->sun_path, &own_file) == 0) ||
           status_fail(status, STATUS_PARAM, "cannot listen on %s: %s; --socket names another path",
                       address->sun_path, strerror(errno));
}

// Keeps two daemons that start together from each taking the other's socket for stale. Anybody can
// hold a folder's lock, so the wait is short. Returns a descriptor to close, or -1.
static int lock_folder(struct sockaddr_un address)
{
    const char *path = dirname(address.sun_path);
    mkdir(path, 0755);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; folder >= 0 && i < LOCK_TRIES && flock(folder, LOCK_EX | LOCK_NB) != 0; i++)
        usleep(LOCK_WAIT_US);
    return folder;
}

static bool create_socket(const char *path, struct status *status)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t length = strlen(path);
    if (length == 0 || length >= sizeof(address.sun_path))
        return status_fail(status, STATUS_PARAM,
                           "the socket path '%s' has %zu bytes; it must have from 1 to %zu", path,
                           length, sizeof(address.sun_path) - 1);
    memcpy(address.sun_path, path, length + 1);
    const int lock = lock_folder(address);
    const bool created = remove_stale_socket(&address, status) && bind_socket(&address, status);
    if (lock >= 0)
        close(lock);
    if (created) {
        own_path = path;
        log_info("listening on %s", path);
    }
    return created;
}

static bool adopt_socket(int count, struct status *status)
{
    if (count != 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, NULL, 0) <= 0)
        return status_fail(status, STATUS_PARAM,
                           "socket activation passed %d descriptors; it must pass one listening "
                           "Unix stream socket",
                           count);
    listener = SD_LISTEN_FDS_START;
    log_info("listening on the socket that systemd passed");
    return true;
}

bool listener_start(const char *path, struct supervisor *supervisor, struct status *status)
{
    const int passed = sd_listen_fds(true);
    if (!(passed > 0 ? adopt_socket(passed, status) : create_socket(path, status)))
        return false;
    const int error = uv_poll_init(uv_default_loop(), &watcher, listener);
    if (error)
        return status_fail(status, STATUS_INTERNAL, "cannot watch the socket: %s",
                           uv_strerror(error));
    watcher.data = supervisor;
    uv_timer_init(uv_default_loop(), &pause_timer);
    watch(NULL);
    return true;
}

void listener_stop(void)
{
    if (listener < 0)
        return;
    struct stat file;
    if (own_path && lstat(own_path, &file) == 0 && file.st_ino == own_file.st_ino &&
        file.st_dev == own_file.st_dev)
        unlink(own_path);
    uv_timer_stop(&pause_timer);
    uv_close((uv_handle_t *)&watcher, NULL);
    close(listener);
    listener = -1;
}
