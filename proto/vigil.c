#include "proto/vigil.h"

#include <sched.h>

#include "proto/clock.h"

// Polling offers the core to others. One that keeps it makes the poller later than a sleeper, whom
// the kernel favours. So polling then rests for long enough to make that loss rare.
enum { LATE_NS = 300000, REST_FACTOR = 1000 };
static const uint64_t LONGEST_REST_NS = 10000000000;
// A camera that offered its core could lose it to the least of tasks, for longer than its run
// takes. But the task that waits for the core may be the one that is to answer. So if an answer is
// late and another task does take the core, the next waits offer it from their start.
enum { CAMERA_PAUSE_NS = 4000000, TAKEN_NS = 30000 };

bool vigil_polls(struct vigil *vigil)
{
    const uint64_t now = monotonic_ns();
    if (!vigil->begun_ns) {
        vigil->begun_ns = now;
        vigil->is_keeping_core = vigil->keeps_core_ns && now - vigil->ended_ns >= CAMERA_PAUSE_NS &&
                                 now >= vigil->sharing_until_ns;
    }
    if (!vigil->was_brief || now - vigil->begun_ns >= vigil->brief_ns ||
        now < vigil->resting_until_ns)
        return false;
    if (vigil->is_keeping_core && now - vigil->begun_ns < vigil->keeps_core_ns)
        return true;
    sched_yield();
    const uint64_t away_ns = monotonic_ns() - now, rest_ns = away_ns * REST_FACTOR;
    if (vigil->is_keeping_core && away_ns > TAKEN_NS)
        vigil->sharing_until_ns = now + LONGEST_REST_NS;
    vigil->is_keeping_core = false;
    if (away_ns > LATE_NS)
        vigil->resting_until_ns = now + (rest_ns < LONGEST_REST_NS ? rest_ns : LONGEST_REST_NS);
    return true;
}

void vigil_end(struct vigil *vigil)
{
    if (!vigil->begun_ns)
        return;
    vigil->ended_ns = monotonic_ns();
    vigil->was_brief = vigil->ended_ns - vigil->begun_ns < vigil->brief_ns;
    vigil->begun_ns = 0;
}

bool vigil_has_spare_cores(void)
{
    // One each for the client, the server, the worker and the driver.
    enum { CORES_NEEDED = 4 };
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) >= CORES_NEEDED;
}
