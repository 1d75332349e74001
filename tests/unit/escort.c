// When the server keeps others waiting for a camera, on a clock of the test's own.
#undef NDEBUG
#include "daemon/server/escort.h"

#include <assert.h>
#include <time.h>

enum { STEP_NS = 10000, FRAME_NS = 33000000, BRIEF_RUN_NS = 300000, LONG_RUN_NS = 5000000 };

enum { CROWDED_NS = 1000000 }; // between two cameras' runs

static uint64_t now_ns = 1000000000, escorted_ns;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){(time_t)(now_ns / 1000000000), (long)(now_ns % 1000000000)};
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static void pass(uint64_t ns)
{
    for (const uint64_t end_ns = now_ns + ns; now_ns < end_ns; now_ns += STEP_NS)
        escorted_ns += escort_is_under_way() ? STEP_NS : 0;
}

// The cameras take turns. Returns how many of the last 100 runs were escorted from end to end.
static unsigned film(unsigned cameras, uint64_t period_ns, uint64_t run_ns, bool has_neighbours)
{
    static uint64_t first_connection = 1;
    unsigned count = 0;
    bool went_on = false;
    pass(6000000000);
    for (unsigned frame = 0; frame < 200; frame++) {
        if (frame == 100)
            escorted_ns = count = 0;
        if (has_neighbours)
            escort_note_neighbour();
        pass(period_ns / cameras - run_ns);
        const bool was_awaited = escort_is_under_way();
        escort_note_arrival(first_connection + frame % cameras, now_ns);
        pass(run_ns);
        count += was_awaited && escort_is_under_way();
        escort_note_result(first_connection + frame % cameras, now_ns);
        // Only its own camera's result ends an escort, and the next camera's may have begun.
        const bool goes_on = escort_is_under_way();
        assert(!goes_on || (cameras > 1 && !went_on && period_ns / cameras <= CROWDED_NS));
        went_on = goes_on;
    }
    first_connection += cameras;
    return count;
}

int main(void)
{
    assert(film(1, FRAME_NS, BRIEF_RUN_NS, true) == 0);
    escort_start(NULL); // the loop never runs, so no alarm goes off
    assert(film(1, FRAME_NS, BRIEF_RUN_NS, false) == 0 && escorted_ns == 0);
    assert(film(1, FRAME_NS, LONG_RUN_NS, true) == 0 && escorted_ns == 0);
    assert(film(3, FRAME_NS, BRIEF_RUN_NS, true) == 100);
    assert(film(1, FRAME_NS, BRIEF_RUN_NS, true) == 100 && escorted_ns < 100 * UINT64_C(1200000));

    // A camera that has stopped is awaited once.
    escorted_ns = 0;
    pass(1000000000);
    assert(0 < escorted_ns && escorted_ns <= 1650000);

    // Many quick cameras leave the others most of the time.
    assert(film(8, 8000000, BRIEF_RUN_NS, true) > 0 && escorted_ns <= 100 * UINT64_C(1000000) / 5);
    return 0;
}
