// A camera's runs come at a steady pace. Knowing when the next is due, the scheduler can have the
// device free for it, however long the pieces of lower work are. This is only arithmetic.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rhythm {
    uint64_t last_ns; // the latest arrival
    double period_ns, jitter_ns;
    unsigned steady; // how many intervals in a row were near the period
};

void rhythm_note(struct rhythm *rhythm, uint64_t now_ns);

// Until when work that would last from `now_ns` to `end_ns` had better wait; 0 if it need not.
uint64_t rhythm_clash(const struct rhythm *rhythm, uint64_t now_ns, double end_ns);
