#include "daemon/worker/state.h"

enum { TIDY_AFTER_NS = 2000000000 };

struct worker worker = {.building = PTHREAD_RWLOCK_INITIALIZER};

void worker_tidy_soon(void)
{
    worker.tidy_at_ns = monotonic_ns() + TIDY_AFTER_NS;
}

enum priority priority_of(Armcld__V1__Priority priority)
{
    if (priority == ARMCLD__V1__PRIORITY__PRIORITY_HIGH)
        return PRIORITY_HIGH;
    return priority == ARMCLD__V1__PRIORITY__PRIORITY_LOW ? PRIORITY_LOW : PRIORITY_NORMAL;
}
