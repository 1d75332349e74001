#include "daemon/worker/executor/scheduler.h"

#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"

// How much work a slice holds. Short slices cost throughput, so they are used only for as long as
// somebody might be waiting behind them.
struct quanta {
    double alone_ns, shared_ns, yielding_ns;
};
static const struct quanta POLLED_QUANTA = {10e6, 1e6, 100e3};
static const struct quanta WOKEN_QUANTA = {25e6, 2e6, 500e3};
static const uint64_t ACTIVE_FOR_NS = 5000000000;

enum {
    WINDOW = 2,       // slices in a queue: one runs while the next is made ready
    TIMED_RUNS = 2,   // of a new graph, to learn what each dispatch costs
    SPIN_NS = 500000, // after progress, where events are polled: for more, or for the next request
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

static void end_run(struct scheduler *scheduler, struct run *run)
{
    struct resident *graph = run->graph;
    if (run->instance) {
        if (!run->stopped)
            run_deliver(run);
        run->instance->next = graph->idle;
        graph->idle = run->instance;
        graph->busy_below_high -= run->flow->priority != PRIORITY_HIGH;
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

void scheduler_submit(struct scheduler *scheduler, struct run *run, uint32_t uid,
                      uint64_t connection, enum priority priority)
{
    if (!shares_add_run(&scheduler->shares, run, uid, connection, priority,
                        scheduler->quanta->shared_ns)) {
        run->stopped = STATUS_OUT_OF_MEMORY;
        scheduler->hooks.ended(run);
        return;
    }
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

static void count_slice(struct scheduler *scheduler, struct run *run, int change)
{
    run->slices += change;
    run->queue->count += change;
    run->flow->slices += change;
    scheduler->activity[run->flow->priority].slices += change;
    scheduler->progress_ns = monotonic_ns();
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
        count_slice(scheduler, run, -1);
        queue->oldest = (queue->oldest + 1) % QUEUE_SLICES;
        if (queue->count)
            board_note(queue->slot, queue->slices[queue->oldest].run->graph->id);
        else
            board_clear(queue->slot);
        if (!run->slices && (run->stopped || run_is_enqueued(run)))
            end_run(scheduler, run);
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

static double quantum_ns(const struct scheduler *scheduler, enum priority priority, uint64_t now)
{
    if (must_yield(scheduler, priority, now))
        return scheduler->quanta->yielding_ns;
    bool shared = recent(scheduler->activity[priority].shared_ns, now) ||
                  scheduler->shares.classes[priority].backlog->next;
    return shared ? scheduler->quanta->shared_ns : scheduler->quanta->alone_ns;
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

// One instance more than there are queues keeps them all busy, and another is kept for high.
static bool instance_ready(struct scheduler *scheduler, const struct run *run)
{
    struct resident *graph = run->graph;
    unsigned below_high = scheduler->queue_count + 1;
    if (run->flow->priority != PRIORITY_HIGH && graph->busy_below_high >= below_high)
        return false;
    if (!graph->idle && graph->instances <= below_high)
        scheduler->hooks.needs_instance(graph, run->flow->priority == PRIORITY_HIGH &&
                                                   graph->busy_below_high == graph->instances);
    return graph->idle;
}

// A flow's runs start in order.
static struct run *ready_run(struct scheduler *scheduler, const struct flow *flow)
{
    for (struct run *run = flow->first; run; run = run->next) {
        if (!run->instance)
            return instance_ready(scheduler, run) ? run : NULL;
        if (!run->stopped && !run_is_enqueued(run))
            return !run->slices || has_room(run->queue, flow->priority) ? run : NULL;
    }
    return NULL;
}

static struct run *next_run_of(struct scheduler *scheduler, enum priority priority, uint64_t now)
{
    struct flow *backlog = scheduler->shares.classes[priority].backlog;
    if (!backlog || !emptiest_queue(scheduler, priority) ||
        (scheduler->activity[priority].slices >= WINDOW && must_yield(scheduler, priority, now)))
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
            flow_lead_ns(best->flow, flow) > 4 * scheduler->quanta->shared_ns)
            return NULL;
    return best;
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
        board_note(queue->slot, run->graph->id);
    board_note(scheduler->slot, run->graph->id);
    run->error = slice_enqueue(slice, run, queue->commands, quantum_ns(scheduler, priority, now));
    if (run->error == CL_OUT_OF_RESOURCES || run->error == CL_INVALID_COMMAND_QUEUE ||
        run->error == CL_DEVICE_NOT_AVAILABLE)
        lose_device(run->error);
    board_clear(scheduler->slot);
    if (run->error) {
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
    count_slice(scheduler, run, 1);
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
    return ns == INT64_MAX ? -1 : ns;
}

int64_t scheduler_work(struct scheduler *scheduler)
{
    for (unsigned i = 0; i < scheduler->queue_count; i++)
        collect(scheduler, &scheduler->queues[i]);
    uint64_t now = monotonic_ns();
    if (scheduler->next_deadline_ns <= now)
        drop_late_runs(scheduler, now);
    struct run *run = next_run(scheduler, now);
    if (!run)
        return sleep_ns(scheduler, now);
    enqueue(scheduler, run, now);
    return 0;
}
