// What the server and the worker share beside their messages. The board is a page of shared
// memory on which the worker notes what the driver is busy with. It costs a run no message, and
// the server can still read it when the worker hangs or is dead.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/clock.h"

// The worker is started as `armcld --worker`, with these descriptors.
#define WORKER_ARGUMENT "--worker"
enum {
    WORKER_SOCKET_FD = 3, // a blocking stream socket, for worker.proto
    WORKER_BOARD_FD = 4,  // a memfd that holds a zeroed struct worker_board
};

enum { BOARD_SLOTS = 64 };
#define NO_UID UINT32_MAX

struct board_slot {
    // When the work began or last made progress; 0 while the slot is idle. Store it last.
    _Atomic uint64_t since_ns;
    _Atomic uint64_t graph; // 0 for work that belongs to no graph
    _Atomic uint32_t uid;   // whose work it is, or NO_UID
    _Atomic bool is_shared; // another's work is queued behind it, and may have begun
};

// The first device slots are the executor's, and the others its background threads'.
enum { BOARD_QUEUE_SLOTS = 16 };

// A slot that is busy for too long gets the worker killed. server/blame.h reads the board after
// that, or after a crash.
struct worker_board {
    struct board_slot device[BOARD_SLOTS]; // work in flight, for example a slot for each queue
    struct board_slot build[BOARD_SLOTS];  // planning and compiling, which may take much longer
};
