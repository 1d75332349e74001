// Reads from the board whose work took a worker down. Work that only waited must not be blamed, and
// the board cannot always tell; the next worker is then made to show it.
#pragma once

#include "proto/worker_board.h"

enum fault { FAULT_CRASH, FAULT_DEVICE_HANG, FAULT_BUILD_HANG, FAULT_SILENCE };

struct verdict {
    uint64_t graph; // 0 if only the user is known
    uint32_t uid;   // NO_UID unless the work was surely that user's
    bool is_hang;
};

// It is told of each graph that is to blame, and returns that graph's faults in a row.
typedef unsigned judge(struct verdict verdict);

// False if the executor had the work of several in flight.
bool blame_by_board(const struct worker_board *board, enum fault fault, judge *tell);

// NULL if none is busy.
const struct board_slot *oldest_slot(const struct board_slot *slots, unsigned count);
