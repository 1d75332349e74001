// From a Tune command to its reply. Tunings run one after another on a thread of their own, since
// they would disturb each other's times. Their runs go through the scheduler, at low priority.
#pragma once

#include "proto/worker.pb-c.h"

// Takes the descriptor.
void tune_command_start(uint64_t id, const Armcld__Worker__Tune *command, int fd);
