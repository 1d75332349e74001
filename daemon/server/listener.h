// The listening socket: systemd's, or one that we create and remove.
#pragma once

#include "daemon/server/supervisor.h"

// `path` is not used under socket activation, and must outlive the listener.
bool listener_start(const char *path, struct supervisor *supervisor, struct status *status);
void listener_stop(void);
