// What every command that builds programs needs around it: its options, a queue, and a place on the
// board.
#pragma once

#include "daemon/worker/programs/preparation.h"
#include "proto/worker.pb-c.h"

// The descriptor becomes the preparation's. `command` may be NULL.
void order_read(struct preparation *preparation, const Armcld__Worker__Prepare *command, int fd);
// On the background thread. The end is due after a failure too.
bool order_begin(struct preparation *preparation, unsigned thread, struct status *status);
void order_end(struct preparation *preparation);
