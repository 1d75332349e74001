// The daemon that --private starts. It is stopped when the program ends.
#pragma once

#include "client/cli/options.h"

// Starts it on the first call, and gives its socket once it listens. NULL on failure.
const char *private_daemon_socket(const struct options *options);
