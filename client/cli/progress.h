// One line on standard error that says how far a long step is. Only a terminal gets it.
#pragma once

#include "client/cli/options.h"

void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
void progress_clear(void);

// Runs the self-test, which compiles every variant if the cache is cold.
bool self_test_with_progress(const struct options *options, armcld_client *client,
                             armcld_status **result);
