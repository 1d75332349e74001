// From a Prepare command, or a self-test, to its reply. The work is done off the executor.
#pragma once

#include "proto/worker.pb-c.h"

// Takes the descriptor. Without a command it tests every kernel.
void prepare_command_start(uint64_t id, const Armcld__Worker__Prepare *command, int fd);
// Ends it at once if it has no thread yet.
void prepare_command_cancel(uint64_t id);
