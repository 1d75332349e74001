// From a Run command to the scheduler, and from its end to the reply.
#pragma once

#include "daemon/worker/executor/run.h"
#include "proto/worker.pb-c.h"

void run_command_start(uint64_t id, const Armcld__Worker__Run *command);
void run_command_end(struct run *run);
