// The listening socket: systemd's, or one that we create and remove.
#pragma once

#include "daemon/base/status.h"

// `path` is not used under socket activation, and must outlive the listener.
bool listener_start(const char *path, struct status *status);
void listener_stop(void);
