// Waking a process takes longer than a small run does. So a wait that was brief last time is spent
// polling. Any other sleeps from its start: slow models and idle processes use no CPU.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What counts as brief.
enum { BRIEF_ANSWER_NS = 1000000, BRIEF_PAUSE_NS = 150000 };

// One kind of wait. All but the first two members start as zeros.
struct vigil {
    uint64_t brief_ns;
    // A wait that follows a camera's pause polls this long before it offers the core to others.
    uint64_t keeps_core_ns;
    uint64_t begun_ns; // 0 between waits
    uint64_t ended_ns, resting_until_ns, sharing_until_ns;
    bool was_brief, is_keeping_core;
};

// Begins the wait if need be. True if the caller should look again without sleeping.
bool vigil_polls(struct vigil *vigil);
void vigil_end(struct vigil *vigil);

// Whether the client and the server may poll too. With few cores only the worker gains by it.
bool vigil_has_spare_cores(void);
