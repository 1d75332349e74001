#include "daemon/server/escort.h"

#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

#include "proto/clock.h"
#include "proto/rhythm.h"
#include "proto/vigil.h"

// Others get at least this many times as long as they were kept waiting.
enum { REST_FACTOR = 4 };

static struct camera cameras[MAX_CAMERAS];
static struct span escort;
static uint64_t neighbour_ns, rested_ns;
// The loop's own timers count whole milliseconds.
static int alarm_fd = -1;
static uv_poll_t alarm_watch;

static void on_alarm(uv_poll_t *watch, int error, int events)
{
    (void)watch, (void)error, (void)events;
    uint64_t count;
    TEMP_FAILURE_RETRY(read(alarm_fd, &count, sizeof(count)));
}

void escort_start(void)
{
    alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (alarm_fd >= 0 && uv_poll_init(uv_default_loop(), &alarm_watch, alarm_fd) == 0)
        uv_poll_start(&alarm_watch, UV_READABLE, on_alarm);
}

void escort_note_neighbour(void)
{
    neighbour_ns = monotonic_ns();
}

void escort_note_arrival(uint64_t connection, uint64_t now_ns)
{
    if (span_holds(escort, now_ns) && now_ns < escort.from_ns + LONGEST_WATCH_NS)
        escort.until_ns = now_ns + BRIEF_ANSWER_NS;
    cameras_note_arrival(cameras, connection, now_ns);
}

void escort_note_result(uint64_t connection, uint64_t now_ns)
{
    cameras_note_end(cameras, connection, now_ns);
    const uint64_t ended_ns = now_ns < escort.until_ns ? now_ns : escort.until_ns;
    if (escort.from_ns < ended_ns)
        rested_ns = ended_ns + REST_FACTOR * (ended_ns - escort.from_ns);
    if (rested_ns < now_ns)
        rested_ns = now_ns;
    const bool is_wanted = alarm_fd >= 0 && is_recent(neighbour_ns, now_ns);
    escort = is_wanted ? cameras_next_watch(cameras, rested_ns) : (struct span){0};
    if (escort.from_ns < rested_ns)
        escort = (struct span){0};
    const struct itimerspec alarm = {
        .it_value = {(time_t)(escort.from_ns / 1000000000), (long)(escort.from_ns % 1000000000)}};
    if (escort.until_ns)
        timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}

bool escort_is_under_way(void)
{
    return escort.until_ns && span_holds(escort, monotonic_ns());
}
