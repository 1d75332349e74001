#include "daemon/server/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/id_map.h"
#include "daemon/base/util.h"

static void close_fd(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static void on_closed(uv_handle_t *handle)
{
    struct process *process = handle->data;
    if (--process->open_handles == 0)
        free(process);
}

static void on_exited(uv_process_t *handle, int64_t code, int signal)
{
    struct process *process = handle->data;
    process->exited = true;
    process->exit_code = (int)code;
    process->exit_signal = signal;
    if (process->channel.open)
        channel_serve_soon(&process->channel);
    else
        uv_close((uv_handle_t *)handle, on_closed);
}

// Returns 0 or a negative errno. After a failure, process_free undoes what was done.
static int launch(struct process *process, void (*serve)(struct channel *))
{
    CLEANUP(close_fd) const int board_fd = memfd_create("armcld-board", MFD_CLOEXEC);
    if (board_fd < 0 || ftruncate(board_fd, sizeof(*process->board)) != 0)
        return -errno;
    void *board = mmap(NULL, sizeof(*process->board), PROT_READ, MAP_SHARED, board_fd, 0);
    if (board == MAP_FAILED)
        return -errno;
    process->board = board;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    CLEANUP(close_fd) const int workers_end = ends[1];
    if (!channel_open(&process->channel, ends[0], serve)) {
        close(ends[0]);
        return -ENOMEM;
    }
    process->channel.is_urgent = true;
    process->channel.poll.data = process->handle.data = process;
    process->open_handles = 2;

    uv_stdio_container_t fds[] = {
        [STDIN_FILENO] = {.flags = UV_IGNORE},
        [STDOUT_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDOUT_FILENO},
        [STDERR_FILENO] = {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [WORKER_SOCKET_FD] = {.flags = UV_INHERIT_FD, .data.fd = workers_end},
        [WORKER_BOARD_FD] = {.flags = UV_INHERIT_FD, .data.fd = board_fd},
    };
    // This link still leads to our own binary after an upgrade has replaced the file.
    const uv_process_options_t options = {
        .file = "/proc/self/exe",
        .args = (char *[]){program_invocation_name, WORKER_ARGUMENT, NULL},
        .exit_cb = on_exited,
        .stdio = fds,
        .stdio_count = COUNT_OF(fds),
    };
    return uv_spawn(uv_default_loop(), &process->handle, &options);
}

struct process *process_spawn(void (*serve)(struct channel *), void *owner, struct status *status)
{
    struct process *process = calloc(1, sizeof(*process));
    if (process)
        process->owner = owner;
    const int error = process ? launch(process, serve) : -ENOMEM;
    if (!error)
        return process;
    status_set(status, STATUS_NO_DEVICE, "cannot start the worker: %s", strerror(-error));
    if (process) {
        process->exited = true;
        process_free(process);
    }
    return NULL;
}

void process_kill(struct process *process)
{
    if (!process->exited)
        uv_process_kill(&process->handle, SIGKILL);
}

void process_free(struct process *process)
{
    if (process->board)
        munmap(process->board, sizeof(*process->board));
    if (process->open_handles == 0) {
        free(process);
        return;
    }
    channel_close(&process->channel, on_closed);
    close(process->channel.fd);
    // One that is stuck in the driver is reaped whenever it ends.
    process_kill(process);
    if (process->exited)
        uv_close((uv_handle_t *)&process->handle, on_closed);
}
