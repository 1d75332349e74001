// A camera's runs come at a steady pace. Knowing when the next is due, the daemon can be awake and
// have the device free for it, however long the pieces of lower work are. This is only arithmetic.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rhythm {
    uint64_t last_ns; // the latest arrival
    double period_ns, jitter_ns;
    unsigned steady; // how many intervals in a row were near the period
};

void rhythm_note(struct rhythm *rhythm, uint64_t now_ns);

// When the next run may come, though at most `max_early_ns` before it is due; 0 if that is unknown.
uint64_t rhythm_earliest(const struct rhythm *rhythm, double max_early_ns);

// Until when work that would last from `now_ns` to `end_ns` had better wait; 0 if it need not.
uint64_t rhythm_clash(const struct rhythm *rhythm, uint64_t now_ns, double end_ns);

// Whoever has not been heard of for longer is taken to have stopped.
static inline bool is_recent(uint64_t then_ns, uint64_t now_ns)
{
    return then_ns && now_ns - then_ns < 5000000000;
}

enum { MAX_CAMERAS = 8 };
// How long the daemon polls for a run that is due.
enum { LONGEST_WATCH_NS = 1650000 };

// One of the high connections that have had runs most lately.
struct camera {
    uint64_t connection;
    struct rhythm rhythm;
    double latency_ns; // usually, as the server sees it
};

void cameras_note_arrival(struct camera cameras[MAX_CAMERAS], uint64_t connection, uint64_t now_ns);
