// When a wait polls, on a clock of the test's own.
#undef NDEBUG
#include "proto/vigil.h"

#include <assert.h>
#include <sched.h>
#include <time.h>

enum { BRIEF = 50000, LONG = 30000000, POLL_NS = 1000 };

static uint64_t now_ns = 1, yield_ns, yields;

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
    yields++;
    return 0;
}

// How much of a wait of this length is spent polling.
static uint64_t polled_ns(struct vigil *vigil, uint64_t length_ns)
{
    const uint64_t begun_ns = now_ns;
    for (uint64_t before_ns; (before_ns = now_ns) < begun_ns + length_ns && vigil_polls(vigil);)
        now_ns += now_ns == before_ns ? POLL_NS : 0;
    const uint64_t polled = now_ns - begun_ns;
    if (polled < length_ns)
        now_ns = begun_ns + length_ns;
    vigil_end(vigil);
    return polled;
}

static bool offers_core(struct vigil *vigil, uint64_t pause_ns, uint64_t length_ns)
{
    now_ns += pause_ns;
    yields = 0;
    assert(polled_ns(vigil, length_ns) >= length_ns);
    return yields;
}

static void test_a_camera_keeps_its_core(void)
{
    enum { KEPT_NS = 500000 };
    struct vigil vigil = {.brief_ns = BRIEF_ANSWER_NS, .keeps_core_ns = KEPT_NS};
    yield_ns = POLL_NS;
    polled_ns(&vigil, BRIEF);
    assert(!offers_core(&vigil, LONG, KEPT_NS));
    assert(offers_core(&vigil, BRIEF, BRIEF));

    // An answer is late, but nobody wanted the core.
    assert(offers_core(&vigil, LONG, KEPT_NS + BRIEF));
    assert(!offers_core(&vigil, LONG, BRIEF));

    // The task that answers had to wait for it.
    yield_ns = BRIEF;
    assert(offers_core(&vigil, LONG, KEPT_NS + BRIEF));
    assert(offers_core(&vigil, LONG, BRIEF));
    assert(!offers_core(&vigil, 10000000000, BRIEF));
}

static void test_only_brief_waits_poll(void)
{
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
}

int main(void)
{
    test_only_brief_waits_poll();
    test_a_camera_keeps_its_core();
    return 0;
}
