#include "daemon/worker/executor/scheduler.h"

#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/worker/executor/policy.h"
#include "proto/vigil.h"

enum {
    SPIN_NS = 500000, // after progress, where events are polled
    MAX_REFUSALS = 8,
    MAX_POLL_NS = 1000000,
    MISSED_CALLBACK_NS = 20000000, // some drivers do not call back when a command fails
};

bool scheduler_init(struct scheduler *scheduler, const struct device *device,
                    struct scheduler_hooks hooks, struct status *status)
{
    scheduler->device = device;
    scheduler->hooks = hooks;
    scheduler->slot = board_queue_slot(MAX_QUEUES);
    scheduler->quanta = policy_quanta(device);
    scheduler->next_deadline_ns = UINT64_MAX;
    scheduler->has_spare_core = !device->info.is_cpu && vigil_has_spare_cores();
    // One kernel fills a few cores; a GPU leaves gaps even when it is small.
    scheduler->queue_count =
        clamp64(device->info.compute_units / 4, device->info.is_cpu ? 1 : 2, MAX_QUEUES);
    for (unsigned i = 0; i < scheduler->queue_count; i++) {
        struct queue *queue = &scheduler->queues[i];
        queue->slot = board_queue_slot(i);
        queue->timed = device_new_timed_queue(device);
        queue->commands = queue->timed && device->quirks.times_cheaply
                              ? queue->timed
                              : device_new_queue(device, status);
        if (!queue->commands)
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
    if (run->instance) {
        if (!run->stopped && !run->is_rehearsal)
            run_deliver(run);
        run_return_instance(run);
    }
    shares_remove_run(run);
    if (run->is_high && !run->is_rehearsal)
        policy_note_high_end(scheduler);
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
                        scheduler->quanta->shared.ns)) {
        run->stopped = STATUS_OUT_OF_MEMORY;
        scheduler->hooks.ended(run);
        return;
    }
    run->uid = uid;
    run->connection = connection;
    policy_note_arrival(scheduler, run);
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
        const cl_int state = slice_state(slice);
        if (state < 0)
            lose_device(state);
        if (state != CL_COMPLETE)
            return;
        struct run *run = slice->run;
        double expected_ns = slice->kernel_ns + slice->transfer_ns;
        const uint64_t began_ns =
            slice->enqueued_ns > queue->finished_ns ? slice->enqueued_ns : queue->finished_ns;
        queue->finished_ns = monotonic_ns();
        scheduler->refusals = 0;
        const bool had_timers = slice->has_timers;
        shares_charge(&scheduler->shares, run->flow,
                      slice_finish(slice, queue->finished_ns - began_ns) - expected_ns);
        scheduler->timers_failed |= had_timers && !slice->has_timers;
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
            run_start_anew(run);
    }
}

static void CL_CALLBACK on_complete(cl_event event, cl_int state, void *scheduler)
{
    (void)event, (void)state;
    ((struct scheduler *)scheduler)->hooks.wake();
}

// CL_OUT_OF_RESOURCES may mean no more than that one kernel needs too many registers.
static bool means_lost_device(struct scheduler *scheduler, cl_int error, cl_command_queue commands)
{
    if (error == CL_OUT_OF_RESOURCES)
        return ++scheduler->refusals == MAX_REFUSALS || clFinish(commands) != CL_SUCCESS;
    return error == CL_INVALID_COMMAND_QUEUE || error == CL_DEVICE_NOT_AVAILABLE;
}

static void enqueue(struct scheduler *scheduler, struct run *run, uint64_t now)
{
    enum priority priority = run->flow->priority;
    if (!run->instance)
        run_start(run, now);
    if (run_is_enqueued(run)) { // it has no steps
        end_run(scheduler, run);
        return;
    }
    if (!run->slices)
        run->queue = policy_queue(scheduler, priority);
    struct queue *queue = run->queue;
    struct slice *slice = &queue->slices[(queue->oldest + queue->count) % QUEUE_SLICES];
    if (!queue->count)
        note_run(queue->slot, run);
    note_run(scheduler->slot, run);
    cl_command_queue commands =
        (run->step_ns || run->wants_timers) && queue->timed ? queue->timed : queue->commands;
    run->error =
        slice_enqueue(slice, run, commands, commands == queue->timed && !scheduler->timers_failed,
                      policy_quantum(scheduler, priority, now));
    if (means_lost_device(scheduler, run->error, commands))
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
    cl_int error = clFlush(commands);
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
    if (scheduler->device->quirks.slow_callbacks && busy)
        ns = quiet_ns < SPIN_NS ? 0 : min64(quiet_ns / 32, MAX_POLL_NS);
    if (scheduler->next_deadline_ns <= INT64_MAX)
        ns = min64(ns, (int64_t)(scheduler->next_deadline_ns - now));
    if (scheduler->held_until_ns)
        ns = min64(ns, (int64_t)(scheduler->held_until_ns - now));
    if (scheduler->has_spare_core && now < scheduler->watch_until_ns)
        ns = 0;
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
    struct run *run = is_careful ? NULL : policy_next_run(scheduler, now);
    if (!run)
        return sleep_ns(scheduler, now);
    enqueue(scheduler, run, now);
    return 0;
}
