#include "daemon/worker/driver/lull.h"

#include <stdatomic.h>
#include <unistd.h>

#include "proto/clock.h"

enum { POLL_US = 500, MAX_WAIT_NS = 40000000 };

static _Atomic uint64_t busy_from_ns, busy_until_ns;

void lull_ends(uint64_t from_ns, uint64_t until_ns)
{
    busy_from_ns = from_ns;
    busy_until_ns = until_ns;
}

void lull_await(void)
{
    const uint64_t start = monotonic_ns();
    for (uint64_t now = start;
         now >= busy_from_ns && now < busy_until_ns && now - start < MAX_WAIT_NS;
         now = monotonic_ns())
        usleep(POLL_US);
}
