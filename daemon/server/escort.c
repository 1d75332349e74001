#include "daemon/server/escort.h"

#include <math.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <uv.h>

#include "proto/clock.h"
#include "proto/rhythm.h"
#include "proto/vigil.h"

enum {
    // For the server and the worker to wake, and for the rehearsal.
    LEAD_NS = 650000,
    MAX_EARLINESS_NS = (LONGEST_WATCH_NS - LEAD_NS) / 2,
    // Others get at least this many times as long as they were kept waiting.
    REST_FACTOR = 4,
};
static const double LEARNING_RATE = 0.125;

static struct camera cameras[MAX_CAMERAS];
// The one under way, or else the next. All zeros if none is planned.
static struct escort {
    uint64_t connection, from_ns, until_ns;
} escort;
static uint64_t neighbour_ns, rested_ns;
// The loop's own timers count whole milliseconds.
static int alarm_fd = -1;
static uv_poll_t alarm_watch;
static void (*rehearse)(uint64_t connection, uint64_t deadline_ns);

static bool is_under_way_at(uint64_t ns)
{
    return escort.from_ns <= ns && ns < escort.until_ns;
}

bool escort_is_under_way(void)
{
    return escort.until_ns && is_under_way_at(monotonic_ns());
}

static void on_alarm(uv_poll_t *watch, int error, int events)
{
    (void)watch, (void)error, (void)events;
    uint64_t count;
    TEMP_FAILURE_RETRY(read(alarm_fd, &count, sizeof(count)));
    if (escort_is_under_way())
        rehearse(escort.connection, escort.from_ns + LEAD_NS);
}

void escort_start(void (*start_rehearsal)(uint64_t connection, uint64_t deadline_ns))
{
    rehearse = start_rehearsal;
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
    if (connection == escort.connection && is_under_way_at(now_ns) &&
        now_ns < escort.from_ns + LONGEST_WATCH_NS)
        escort.until_ns = now_ns + BRIEF_ANSWER_NS;
    cameras_note_arrival(cameras, connection, now_ns);
}

static void learn_latency(uint64_t connection, uint64_t now_ns)
{
    for (struct camera *camera = cameras; camera < cameras + MAX_CAMERAS; camera++) {
        // One slow run should not cost the next ones their escort.
        const double ns = fmin((double)(now_ns - camera->rhythm.last_ns), 2 * BRIEF_ANSWER_NS);
        if (camera->connection == connection)
            camera->latency_ns += LEARNING_RATE * (ns - camera->latency_ns);
    }
}

static void end_escort(uint64_t now_ns)
{
    const uint64_t ended_ns = now_ns < escort.until_ns ? now_ns : escort.until_ns;
    if (escort.from_ns < ended_ns)
        rested_ns = ended_ns + REST_FACTOR * (ended_ns - escort.from_ns);
    escort = (struct escort){0};
}

// For the camera with brief runs that is due first after `after_ns`.
static void plan_escort(uint64_t after_ns)
{
    for (const struct camera *camera = cameras; camera < cameras + MAX_CAMERAS; camera++) {
        const uint64_t earliest_ns = rhythm_earliest(&camera->rhythm, MAX_EARLINESS_NS);
        if (earliest_ns < after_ns + LEAD_NS || camera->latency_ns > BRIEF_ANSWER_NS)
            continue;
        const uint64_t from_ns = earliest_ns - LEAD_NS;
        if (!escort.until_ns || from_ns < escort.from_ns)
            escort = (struct escort){camera->connection, from_ns, from_ns + LONGEST_WATCH_NS};
    }
    const struct itimerspec alarm = {
        .it_value = {(time_t)(escort.from_ns / 1000000000), (long)(escort.from_ns % 1000000000)}};
    if (escort.until_ns)
        timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
}

void escort_note_result(uint64_t connection, uint64_t now_ns)
{
    learn_latency(connection, now_ns);
    if (connection != escort.connection && is_under_way_at(now_ns))
        return;
    end_escort(now_ns);
    if (alarm_fd >= 0 && is_recent(neighbour_ns, now_ns))
        plan_escort(rested_ns > now_ns ? rested_ns : now_ns);
}
