#include "proto/vigil.h"

#include <sched.h>

#include "proto/clock.h"

// Polling offers the core to others. One that keeps it makes the poller later than a sleeper, whom
// the kernel favours. So polling then rests for long enough to make that loss rare.
enum { LATE_NS = 300000, REST_FACTOR = 1000 };
static const uint64_t LONGEST_REST_NS = 10000000000;

bool vigil_polls(struct vigil *vigil)
{
    const uint64_t now = monotonic_ns();
    if (!vigil->begun_ns)
        vigil->begun_ns = now;
    if (!vigil->was_brief || now - vigil->begun_ns >= vigil->brief_ns ||
        now < vigil->resting_until_ns)
        return false;
    sched_yield();
    const uint64_t away_ns = monotonic_ns() - now, rest_ns = away_ns * REST_FACTOR;
    if (away_ns > LATE_NS)
        vigil->resting_until_ns = now + (rest_ns < LONGEST_REST_NS ? rest_ns : LONGEST_REST_NS);
    return true;
}

void vigil_end(struct vigil *vigil)
{
    if (vigil->begun_ns)
        vigil->was_brief = monotonic_ns() - vigil->begun_ns < vigil->brief_ns;
    vigil->begun_ns = 0;
}

bool vigil_has_spare_cores(void)
{
    // One each for the client, the server, the worker and the driver.
    enum { CORES_NEEDED = 4 };
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) >= CORES_NEEDED;
}
