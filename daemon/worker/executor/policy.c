#include "daemon/worker/executor/policy.h"

#include <math.h>

#include "daemon/base/util.h"
#include "daemon/worker/driver/lull.h"

static const struct quanta POLLED_QUANTA = {{10e6, 10}, {1e6, 4}, {100e3, 2}};
static const struct quanta WOKEN_QUANTA = {{25e6, 10}, {2e6, 4}, {500e3, 2}};
// A priority that is owed less is paid between high runs, and never at their cost.
static const double OVERDUE_NS = 4e6;
// Bounds are rough, and a device that is shared is slower than when it was measured.
static const double CAUTION = 4;

enum {
    WINDOW = 2,        // slices in a queue: one runs while the next is made ready
    MAX_EVICTIONS = 3, // of one run, so that it ends in spite of a camera
    // For a result to reach its client. Lower work would take the cores that this needs: a CPU
    // device has them all, and a GPU's driver wakes threads of its own.
    CPU_DELIVERY_NS = 400000,
    GPU_DELIVERY_NS = 120000,
};

const struct quanta *policy_quanta(const struct device *device)
{
    return device->quirks.slow_callbacks ? &POLLED_QUANTA : &WOKEN_QUANTA;
}

// The lull is the first third of the gap, so that what starts in it may end in time.
static void announce_lull(const struct scheduler *scheduler)
{
    const uint64_t now = monotonic_ns();
    double gap_ns = INFINITY;
    uint64_t until_ns = 0;
    for (const struct camera *camera = scheduler->cameras;
         camera < scheduler->cameras + MAX_CAMERAS; camera++) {
        const uint64_t give_up_ns = rhythm_clash(&camera->rhythm, now, INFINITY);
        const double own_ns =
            (double)camera->rhythm.last_ns + camera->rhythm.period_ns - (double)now;
        if (give_up_ns && own_ns < gap_ns) {
            gap_ns = own_ns;
            until_ns = give_up_ns;
        }
    }
    const bool is_running = scheduler->shares.classes[PRIORITY_HIGH].backlog;
    lull_ends(now + (until_ns && !is_running ? (uint64_t)fmax(gap_ns / 3, 0) : 0), until_ns);
}

void policy_note_arrival(struct scheduler *scheduler, const struct run *run)
{
    const uint64_t connection = run->connection;
    const enum priority priority = run->flow->priority;
    if (run->is_rehearsal) {
        scheduler->watch_until_ns = run->arrival_ns + LONGEST_WATCH_NS;
        return;
    }
    if (priority == PRIORITY_HIGH && !run->awaited) {
        scheduler->watch_until_ns = 0;
        cameras_note_arrival(scheduler->cameras, connection, run->arrival_ns);
        announce_lull(scheduler);
    }
    struct activity *activity = &scheduler->activity[priority];
    if (activity->connection && activity->connection != connection) {
        activity->other = activity->connection;
        activity->shared_ns = activity->active_ns;
    }
    activity->connection = connection;
    activity->active_ns = run->arrival_ns;
}

void policy_note_high_end(struct scheduler *scheduler)
{
    scheduler->delivered_ns =
        monotonic_ns() + (scheduler->device->info.is_cpu ? CPU_DELIVERY_NS : GPU_DELIVERY_NS);
    announce_lull(scheduler);
}

static bool must_yield(const struct scheduler *scheduler, enum priority priority, uint64_t now)
{
    for (enum priority higher = 0; higher < priority; higher++)
        if (is_recent(scheduler->activity[higher].active_ns, now) ||
            scheduler->shares.classes[higher].backlog)
            return true;
    return false;
}

struct quantum policy_quantum(const struct scheduler *scheduler, enum priority priority,
                              uint64_t now)
{
    if (must_yield(scheduler, priority, now))
        return scheduler->quanta->yielding;
    bool shared = is_recent(scheduler->activity[priority].shared_ns, now) ||
                  scheduler->shares.classes[priority].backlog->next;
    return shared ? scheduler->quanta->shared : scheduler->quanta->alone;
}

// A priority's window does not count others' slices, so a higher one never waits to be enqueued.
static bool has_room(const struct queue *queue, enum priority priority)
{
    unsigned own = 0;
    for (unsigned i = 0; i < queue->count; i++)
        own += queue->slices[(queue->oldest + i) % QUEUE_SLICES].run->flow->priority == priority;
    return own < WINDOW && queue->count < QUEUE_SLICES;
}

struct queue *policy_queue(struct scheduler *scheduler, enum priority priority)
{
    struct queue *best = NULL;
    for (struct queue *queue = scheduler->queues;
         queue < scheduler->queues + scheduler->queue_count; queue++)
        if (has_room(queue, priority) && (!best || queue->count < best->count))
            best = queue;
    return best;
}

static bool has_begun_to_deliver(const struct run *run)
{
    const struct step *steps = run->graph->steps;
    const size_t begun = run->step + (run->unit > 0);
    return run_is_enqueued(run) || (begun && steps[begun - 1].kind >= STEP_DOWNLOAD);
}

// A lower run may get only a small share of the device, so it gives up its instance and starts
// anew.
static void evict_lower_run(const struct scheduler *scheduler, const struct resident *graph)
{
    struct run *victim = NULL;
    for (int priority = PRIORITY_NORMAL; priority < PRIORITY_COUNT; priority++) {
        for (struct flow *flow = scheduler->shares.classes[priority].backlog; flow;
             flow = flow->next) {
            for (struct run *run = flow->first; run && run->instance; run = run->next) {
                if (run->graph == graph && (run->is_evicted || run->stopped))
                    return;
                if (run->graph == graph && run->evictions < MAX_EVICTIONS &&
                    !has_begun_to_deliver(run))
                    victim = run;
            }
        }
    }
    if (!victim)
        return;
    victim->evictions++;
    victim->is_evicted = true;
    if (!victim->slices)
        run_start_anew(victim);
}

static bool is_awaited_by_high(const struct scheduler *scheduler, const struct resident *graph)
{
    for (const struct flow *flow = scheduler->shares.classes[PRIORITY_HIGH].backlog; flow;
         flow = flow->next)
        if (flow->first->graph == graph && !flow->first->instance)
            return true;
    return false;
}

static bool instance_ready(struct scheduler *scheduler, const struct run *run)
{
    struct resident *graph = run->graph;
    // A rehearsal is worth no memory and no other run's progress, and is soon over.
    if (run->is_rehearsal || (graph->rehearsals && !graph->idle))
        return graph->idle;
    const enum priority priority = run->flow->priority;
    const unsigned below_high = scheduler->queue_count + 1;
    const bool is_urgent = priority == PRIORITY_HIGH && graph->busy_below_high == graph->instances;
    if (priority != PRIORITY_HIGH && graph->busy_below_high >= below_high)
        return false;
    if (!graph->idle && graph->instances <= below_high)
        scheduler->hooks.needs_instance(run, priority, is_urgent);
    if (is_urgent)
        evict_lower_run(scheduler, graph);
    // One that was evicted does not take back what it gave up.
    return graph->idle &&
           (!run->evictions || graph->idle->next || !is_awaited_by_high(scheduler, graph));
}

// The host's clock cannot tell apart two slices that come back together.
static bool is_profiled_by_host(const struct scheduler *scheduler, const struct run *run)
{
    return run->step_ns && (!run->queue->timed || scheduler->timers_failed);
}

// A flow's runs start in order.
static struct run *ready_run(struct scheduler *scheduler, const struct flow *flow)
{
    for (struct run *run = flow->first; run; run = run->next) {
        if (!run->instance)
            return instance_ready(scheduler, run) ? run : NULL;
        if (run->stopped || run->is_evicted || run_is_enqueued(run))
            continue;
        if (run->slices && is_profiled_by_host(scheduler, run))
            return NULL;
        return !run->slices || has_room(run->queue, flow->priority) ? run : NULL;
    }
    return NULL;
}

// How long the lower work that is on the device might take.
static double feared_in_flight_ns(const struct scheduler *scheduler)
{
    double ns = 0;
    for (const struct queue *queue = scheduler->queues;
         queue < scheduler->queues + scheduler->queue_count; queue++) {
        for (unsigned i = 0; i < queue->count; i++) {
            const struct slice *slice = &queue->slices[(queue->oldest + i) % QUEUE_SLICES];
            ns += slice->run->is_high ? 0 : slice->feared_ns;
        }
    }
    return ns;
}

// Work that has waited through a camera's run may be the first to follow it, however long it is.
static bool would_delay_a_camera(struct scheduler *scheduler, const struct run *run, uint64_t now)
{
    if (!is_recent(scheduler->activity[PRIORITY_HIGH].active_ns, now) ||
        scheduler->shares.classes[run->flow->priority].owed_ns > OVERDUE_NS)
        return false;
    uint64_t waiting_since_ns = run->arrival_ns;
    const double start_ns = (double)now + CAUTION * feared_in_flight_ns(scheduler);
    for (int lower = PRIORITY_NORMAL; lower < PRIORITY_COUNT; lower++) {
        const struct activity *activity = &scheduler->activity[lower];
        if (activity->enqueued_ns > waiting_since_ns)
            waiting_since_ns = activity->enqueued_ns;
    }
    const double least_ns = slice_least_ns(run),
                 feared_ns = CAUTION * fmax(slice_worst_ns(run), scheduler->quanta->yielding.ns);
    for (const struct camera *camera = scheduler->cameras;
         camera < scheduler->cameras + MAX_CAMERAS; camera++) {
        if (now < scheduler->delivered_ns && rhythm_clash(&camera->rhythm, now, INFINITY)) {
            scheduler->held_until_ns = scheduler->delivered_ns;
            return true;
        }
        // Work that only might be long still has half of each period.
        const double ns = fmax(least_ns, fmin(feared_ns, camera->rhythm.period_ns / 2));
        const uint64_t until_ns = waiting_since_ns > camera->rhythm.last_ns
                                      ? rhythm_clash(&camera->rhythm, now, start_ns + ns)
                                      : 0;
        if (until_ns) {
            scheduler->held_until_ns = until_ns;
            return true;
        }
    }
    return false;
}

static struct run *next_run_of(struct scheduler *scheduler, enum priority priority, uint64_t now)
{
    struct flow *backlog = scheduler->shares.classes[priority].backlog;
    const struct activity *activity = &scheduler->activity[priority];
    const bool is_window_full =
        activity->slices >= WINDOW ||
        (activity->slices && activity->flying_ns > WINDOW * scheduler->quanta->yielding.ns);
    if (!backlog || !policy_queue(scheduler, priority) ||
        (is_window_full && must_yield(scheduler, priority, now)))
        return NULL;
    struct run *best = NULL;
    for (const struct flow *flow = backlog; flow; flow = flow->next) {
        if (best && flow_lead_ns(flow, best->flow) > 0)
            continue;
        struct run *run = ready_run(scheduler, flow);
        best = run ? run : best;
    }
    // Work in other queues would take device time from a flow that is far behind and wants more.
    for (const struct flow *flow = backlog; best && scheduler->queue_count > 1 && flow;
         flow = flow->next)
        if (flow->slices && !run_is_enqueued(flow->first) &&
            flow_lead_ns(best->flow, flow) > 4 * scheduler->quanta->shared.ns)
            return NULL;
    return best && priority != PRIORITY_HIGH && would_delay_a_camera(scheduler, best, now) ? NULL
                                                                                           : best;
}

struct run *policy_next_run(struct scheduler *scheduler, uint64_t now)
{
    struct run *run = NULL;
    const double due_ns = scheduler->shares.classes[PRIORITY_HIGH].backlog ? OVERDUE_NS : 0;
    for (int priority = PRIORITY_COUNT - 1; priority > PRIORITY_HIGH && !run; priority--)
        if (scheduler->shares.classes[priority].owed_ns > due_ns)
            run = next_run_of(scheduler, priority, now);
    for (int priority = PRIORITY_HIGH; priority < PRIORITY_COUNT && !run; priority++) {
        run = next_run_of(scheduler, priority, now);
        if (scheduler->activity[priority].slices)
            break;
    }
    return run;
}
