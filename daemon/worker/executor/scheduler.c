#include "daemon/worker/executor/scheduler.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"

// How much work a slice holds. Short slices cost throughput, so they are used only for as long as
// somebody might be waiting behind them.
struct quanta {
    struct quantum alone, shared, yielding;
};
static const struct quanta POLLED_QUANTA = {{10e6, 10}, {1e6, 4}, {100e3, 2}};
static const struct quanta WOKEN_QUANTA = {{25e6, 10}, {2e6, 4}, {500e3, 2}};
static const uint64_t ACTIVE_FOR_NS = 5000000000;

enum {
    WINDOW = 2,        // slices in a queue: one runs while the next is made ready
    TIMED_RUNS = 2,    // of a new graph, to learn what each dispatch costs
    SPIN_NS = 500000,  // after progress, where events are polled: for more, or for the next request
    MAX_EVICTIONS = 3, // of one run, so that it ends in spite of a camera
    MAX_POLL_NS = 1000000,
    MISSED_CALLBACK_NS = 20000000, // some drivers do not call back when a command fails
};

bool scheduler_init(struct scheduler *scheduler, const struct device *device,
                    struct scheduler_hooks hooks, struct status *status)
{
    scheduler->device = device;
    scheduler->hooks = hooks;
    scheduler->slot = board_queue_slot(MAX_QUEUES);
    scheduler->quanta = device->quirks.slow_callbacks ? &POLLED_QUANTA : &WOKEN_QUANTA;
    scheduler->next_deadline_ns = UINT64_MAX;
    // One kernel fills a few cores; a GPU leaves gaps even when it is small.
    scheduler->queue_count =
        clamp64(device->info.compute_units / 4, device->info.is_cpu ? 1 : 2, MAX_QUEUES);
    for (unsigned i = 0; i < scheduler->queue_count; i++) {
        scheduler->queues[i].slot = board_queue_slot(i);
        if (!(scheduler->queues[i].commands = device_new_queue(device, status)))
            return false;
    }
    return true;
}

// The server then fails the runs in flight, blames the graphs on the board, and starts afresh.
static _Noreturn void lose_device(cl_int error)
{
    struct status status;
    opencl_check(error, "complete a run", &status);
    log_error("the device has failed: %s", status.message);
    _exit(EXIT_FAILURE);
}

static void return_instance(struct run *run)
{
    struct resident *graph = run->graph;
    run->instance->next = graph->idle;
    graph->idle = run->instance;
    graph->busy_below_high -= run->flow->priority != PRIORITY_HIGH;
}

static void start_anew(struct run *run)
{
    return_instance(run);
    run->instance = NULL;
    run->step = run->unit = run->deadline_ns = run->device_ns = 0;
    run->is_evicted = false;
    if (run->step_ns)
        memset(run->step_ns, 0, run->graph->step_count * sizeof(*run->step_ns));
}

static void end_run(struct scheduler *scheduler, struct run *run)
{
    if (run->instance) {
        if (!run->stopped)
            run_deliver(run);
        return_instance(run);
    }
    shares_remove_run(run);
    scheduler->hooks.ended(run);
}

static void stop_run(struct scheduler *scheduler, struct run *run, enum status_code reason)
{
    run->stopped = reason;
    if (!run->slices)
        end_run(scheduler, run);
}

static void note_high_arrival(struct scheduler *scheduler, uint64_t connection, uint64_t now)
{
    struct camera *own = scheduler->cameras;
    for (struct camera *other = own;
         other < scheduler->cameras + MAX_CAMERAS && own->connection != connection; other++)
        if (other->connection == connection || other->rhythm.last_ns < own->rhythm.last_ns)
            own = other;
    if (own->connection != connection)
        *own = (struct camera){.connection = connection};
    rhythm_note(&own->rhythm, now);
}

void scheduler_submit(struct scheduler *scheduler, struct run *run, uint32_t uid,
                      uint64_t connection, enum priority priority)
{
    if (!shares_add_run(&scheduler->shares, run, uid, connection, priority,
                        scheduler->quanta->shared.ns)) {
        run->stopped = STATUS_OUT_OF_MEMORY;
        scheduler->hooks.ended(run);
        return;
    }
    run->uid = uid;
    if (priority == PRIORITY_HIGH && !run->awaited)
        note_high_arrival(scheduler, connection, run->arrival_ns);
    struct activity *activity = &scheduler->activity[priority];
    if (activity->connection && activity->connection != connection) {
        activity->other = activity->connection;
        activity->shared_ns = activity->active_ns;
    }
    activity->connection = connection;
    activity->active_ns = run->arrival_ns;
    if (run->deadline_ns && run->deadline_ns < scheduler->next_deadline_ns)
        scheduler->next_deadline_ns = run->deadline_ns;
}

void scheduler_cancel(struct scheduler *scheduler, uint64_t id)
{
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        for (struct flow *flow = scheduler->shares.classes[priority].backlog; flow;
             flow = flow->next) {
            for (struct run *run = flow->first; run; run = run->next) {
                if (run->id != id)
                    continue;
                if (!run->stopped && !(run->instance && run_is_enqueued(run)))
                    stop_run(scheduler, run, STATUS_CANCELLED);
                return;
            }
        }
    }
}

void scheduler_remove_connection(struct scheduler *scheduler, uint64_t connection)
{
    shares_remove_connection(&scheduler->shares, connection);
    // Those that remain show within a run or two whether they still share the device.
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        struct activity *activity = &scheduler->activity[priority];
        if (activity->connection == connection || activity->other == connection)
            activity->shared_ns = 0;
        if (activity->connection == connection)
            activity->connection = 0;
    }
}

static void drop_late_runs(struct scheduler *scheduler, uint64_t now)
{
    scheduler->next_deadline_ns = UINT64_MAX;
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        struct flow *flow = scheduler->shares.classes[priority].backlog;
        for (struct flow *next_flow; flow; flow = next_flow) {
            next_flow = flow->next;
            for (struct run *run = flow->first, *next; run; run = next) {
                next = run->next;
                if (run->instance || !run->deadline_ns)
                    continue;
                if (run->deadline_ns <= now)
                    stop_run(scheduler, run, STATUS_DEADLINE);
                else if (run->deadline_ns < scheduler->next_deadline_ns)
                    scheduler->next_deadline_ns = run->deadline_ns;
            }
        }
    }
}

static void count_slice(struct scheduler *scheduler, const struct slice *slice, int change)
{
    struct run *run = slice->run;
    scheduler->activity[run->flow->priority].flying_ns +=
        change * (slice->kernel_ns + slice->transfer_ns);
    run->slices += change;
    run->queue->count += change;
    run->flow->slices += change;
    scheduler->activity[run->flow->priority].slices += change;
    scheduler->progress_ns = monotonic_ns();
}

static void note_run(struct board_slot *slot, const struct run *run)
{
    slot->uid = run->uid;
    board_note(slot, run->graph->id);
}

static void note_sharing(const struct queue *queue)
{
    const struct run *oldest = queue->slices[queue->oldest].run;
    bool is_shared = false;
    for (unsigned i = 1; i < queue->count; i++) {
        const struct run *run = queue->slices[(queue->oldest + i) % QUEUE_SLICES].run;
        is_shared |= run->graph->id != oldest->graph->id || run->uid != oldest->uid;
    }
    queue->slot->is_shared = is_shared;
}

static void collect(struct scheduler *scheduler, struct queue *queue)
{
    while (queue->count) {
        struct slice *slice = &queue->slices[queue->oldest];
        cl_int state;
        cl_int error = clGetEventInfo(slice_last_event(slice), CL_EVENT_COMMAND_EXECUTION_STATUS,
                                      sizeof(state), &state, NULL);
        if (error || state < 0)
            lose_device(error ? error : state);
        if (state != CL_COMPLETE)
            return;
        struct run *run = slice->run;
        double expected_ns = slice->kernel_ns + slice->transfer_ns;
        shares_charge(&scheduler->shares, run->flow, slice_finish(slice) - expected_ns);
        count_slice(scheduler, slice, -1);
        queue->oldest = (queue->oldest + 1) % QUEUE_SLICES;
        note_sharing(queue);
        if (queue->count)
            note_run(queue->slot, queue->slices[queue->oldest].run);
        else
            board_clear(queue->slot);
        if (!run->slices && (run->stopped || run_is_enqueued(run)))
            end_run(scheduler, run);
        else if (!run->slices && run->is_evicted)
            start_anew(run);
    }
}

static bool recent(uint64_t then, uint64_t now)
{
    return then && now - then < ACTIVE_FOR_NS;
}

static bool must_yield(const struct scheduler *scheduler, enum priority priority, uint64_t now)
{
    for (enum priority higher = 0; higher < priority; higher++)
        if (recent(scheduler->activity[higher].active_ns, now) ||
            scheduler->shares.classes[higher].backlog)
            return true;
    return false;
}

static struct quantum quantum_of(const struct scheduler *scheduler, enum priority priority,
                                 uint64_t now)
{
    if (must_yield(scheduler, priority, now))
        return scheduler->quanta->yielding;
    bool shared = recent(scheduler->activity[priority].shared_ns, now) ||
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

static struct queue *emptiest_queue(struct scheduler *scheduler, enum priority priority)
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
        start_anew(victim);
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

// A flow's runs start in order.
static struct run *ready_run(struct scheduler *scheduler, const struct flow *flow)
{
    for (struct run *run = flow->first; run; run = run->next) {
        if (!run->instance)
            return instance_ready(scheduler, run) ? run : NULL;
        if (!run->stopped && !run->is_evicted && !run_is_enqueued(run))
            return !run->slices || has_room(run->queue, flow->priority) ? run : NULL;
    }
    return NULL;
}

// A priority gets at least one slice in each of a camera's periods, however long that is.
static bool would_delay_a_camera(struct scheduler *scheduler, const struct run *run, uint64_t now)
{
    const struct activity *own = &scheduler->activity[run->flow->priority];
    if (!recent(scheduler->activity[PRIORITY_HIGH].active_ns, now) ||
        scheduler->shares.classes[run->flow->priority].owed_ns > 0)
        return false;
    const double end_ns = (double)now + scheduler->activity[PRIORITY_NORMAL].flying_ns +
                          scheduler->activity[PRIORITY_LOW].flying_ns +
                          fmax(slice_least_ns(run), scheduler->quanta->yielding.ns);
    for (const struct camera *camera = scheduler->cameras;
         camera < scheduler->cameras + MAX_CAMERAS; camera++) {
        const uint64_t until_ns = own->enqueued_ns > camera->rhythm.last_ns
                                      ? rhythm_clash(&camera->rhythm, now, end_ns)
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
    if (!backlog || !emptiest_queue(scheduler, priority) ||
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

static struct run *next_run(struct scheduler *scheduler, uint64_t now)
{
    struct run *run = NULL;
    for (int priority = PRIORITY_COUNT - 1; priority > PRIORITY_HIGH && !run; priority--)
        if (scheduler->shares.classes[priority].owed_ns > 0)
            run = next_run_of(scheduler, priority, now);
    for (int priority = PRIORITY_HIGH; priority < PRIORITY_COUNT && !run; priority++) {
        run = next_run_of(scheduler, priority, now);
        if (scheduler->activity[priority].slices)
            break;
    }
    return run;
}

static void start_run(struct run *run, uint64_t now)
{
    struct resident *graph = run->graph;
    run->instance = graph->idle;
    graph->idle = run->instance->next;
    graph->crowded_ns = graph->idle ? graph->crowded_ns : now;
    graph->busy_below_high += run->flow->priority != PRIORITY_HIGH;
    run->queue_ns = now - run->arrival_ns;
    run->timed = run->step_ns || graph->runs < TIMED_RUNS;
    graph->runs += graph->runs < TIMED_RUNS;
    run_take_inputs(run);
}

static void CL_CALLBACK on_complete(cl_event event, cl_int state, void *scheduler)
{
    (void)event, (void)state;
    ((struct scheduler *)scheduler)->hooks.wake();
}

static void enqueue(struct scheduler *scheduler, struct run *run, uint64_t now)
{
    enum priority priority = run->flow->priority;
    if (!run->instance)
        start_run(run, now);
    if (run_is_enqueued(run)) { // it has no steps
        end_run(scheduler, run);
        return;
    }
    if (!run->slices)
        run->queue = emptiest_queue(scheduler, priority);
    struct queue *queue = run->queue;
    struct slice *slice = &queue->slices[(queue->oldest + queue->count) % QUEUE_SLICES];
    if (!queue->count)
        note_run(queue->slot, run);
    note_run(scheduler->slot, run);
    run->error = slice_enqueue(slice, run, queue->commands, quantum_of(scheduler, priority, now));
    if ((run->error == CL_OUT_OF_RESOURCES && !run->may_be_refused) ||
        run->error == CL_INVALID_COMMAND_QUEUE || run->error == CL_DEVICE_NOT_AVAILABLE)
        lose_device(run->error);
    if (run->error) {
        board_clear(scheduler->slot);
        if (!queue->count)
            board_clear(queue->slot);
        stop_run(scheduler, run, STATUS_INTERNAL);
        return;
    }
    if (!scheduler->device->quirks.slow_callbacks)
        clSetEventCallback(slice_last_event(slice), CL_COMPLETE, on_complete, scheduler);
    cl_int error = clFlush(queue->commands);
    if (error)
        lose_device(error);
    count_slice(scheduler, slice, 1);
    note_sharing(queue);
    board_clear(scheduler->slot);
    scheduler->activity[priority].enqueued_ns = now;
    shares_advance_clocks(&scheduler->shares, run->flow);
    shares_charge(&scheduler->shares, run->flow, slice->kernel_ns + slice->transfer_ns);
}

bool scheduler_is_busy(const struct scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->queue_count; i++)
        if (scheduler->queues[i].count)
            return true;
    return false;
}

static int64_t sleep_ns(const struct scheduler *scheduler, uint64_t now)
{
    bool busy = scheduler_is_busy(scheduler);
    int64_t quiet_ns = (int64_t)(now - scheduler->progress_ns);
    int64_t ns = busy ? MISSED_CALLBACK_NS : INT64_MAX;
    if (scheduler->device->quirks.slow_callbacks && quiet_ns < SPIN_NS)
        ns = 0;
    else if (scheduler->device->quirks.slow_callbacks && busy)
        ns = min64(quiet_ns / 32, MAX_POLL_NS);
    if (scheduler->next_deadline_ns <= INT64_MAX)
        ns = min64(ns, (int64_t)(scheduler->next_deadline_ns - now));
    if (scheduler->held_until_ns)
        ns = min64(ns, scheduler->device->quirks.slow_callbacks
                           ? 0
                           : (int64_t)(scheduler->held_until_ns - now));
    return ns == INT64_MAX ? -1 : ns;
}

int64_t scheduler_work(struct scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->queue_count; i++)
        collect(scheduler, &scheduler->queues[i]);
    uint64_t now = monotonic_ns();
    if (scheduler->next_deadline_ns <= now)
        drop_late_runs(scheduler, now);
    scheduler->held_until_ns = 0;
    const bool is_careful = now < scheduler->careful_until_ns && scheduler_is_busy(scheduler);
    struct run *run = is_careful ? NULL : next_run(scheduler, now);
    if (!run)
        return sleep_ns(scheduler, now);
    enqueue(scheduler, run, now);
    return 0;
}
