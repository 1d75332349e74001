// When a wait polls, on a clock of the test's own.
#undef NDEBUG
#include "proto/vigil.h"

#include <assert.h>
#include <sched.h>
#include <time.h>

static uint64_t now_ns = 1, yield_ns;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){(time_t)(now_ns / 1000000000), (long)(now_ns % 1000000000)};
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int sched_yield(void)
{
    now_ns += yield_ns;
    return 0;
}

// How much of a wait of this length is spent polling.
static uint64_t polled_ns(struct vigil *vigil, uint64_t length_ns)
{
    const uint64_t begun_ns = now_ns;
    while (now_ns < begun_ns + length_ns && vigil_polls(vigil))
        ;
    const uint64_t polled = now_ns - begun_ns;
    if (polled < length_ns)
        now_ns = begun_ns + length_ns;
    vigil_end(vigil);
    return polled;
}

int main(void)
{
    enum { BRIEF = 50000, LONG = 30000000 };
    struct vigil vigil = {.brief_ns = BRIEF_ANSWER_NS}, off = {0};
    yield_ns = 1000;
    assert(polled_ns(&vigil, BRIEF) == 0);
    assert(polled_ns(&vigil, BRIEF) == BRIEF);
    assert(polled_ns(&vigil, LONG) == BRIEF_ANSWER_NS);
    assert(polled_ns(&vigil, LONG) == 0);
    assert(polled_ns(&off, BRIEF) == 0 && polled_ns(&off, BRIEF) == 0);

    // Another process keeps the core for 3 ms.
    assert(polled_ns(&vigil, BRIEF) == 0);
    yield_ns = 3000000;
    assert(polled_ns(&vigil, BRIEF) == yield_ns);
    yield_ns = 1000;
    for (int i = 0; i < 1000; i++)
        assert(polled_ns(&vigil, BRIEF) == 0);
    now_ns += 3000000000;
    assert(polled_ns(&vigil, BRIEF) == BRIEF);
    return 0;
}
