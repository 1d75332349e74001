// One worker process: its socket, its board and its end.
#pragma once

#include "daemon/base/status.h"
#include "daemon/server/channel.h"
#include "proto/worker_board.h"

struct process {
    struct channel channel;
    uv_process_t handle;
    struct worker_board *board;
    void *owner;
    bool exited;
    int exit_code, exit_signal;
    unsigned open_handles;
};

// `serve` is the channel's, and is also called once the process has exited. NULL on failure.
struct process *process_spawn(void (*serve)(struct channel *), void *owner, struct status *status);
void process_kill(struct process *process);
void process_free(struct process *process);
