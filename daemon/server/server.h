// The server's life: start, reload, drain and stop, and what systemd is told of them.
#pragma once

#include "daemon/server/config.h"

struct server_options {
    const char *socket_path;
    struct config_flags flags;
    pid_t parent; // to exit with, or 0
};

// `config` has been loaded. Returns the exit code.
int server_run(const struct server_options *given);
