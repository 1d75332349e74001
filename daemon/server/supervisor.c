#include "daemon/server/supervisor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/id_map.h"
#include "daemon/base/util.h"
#include "daemon/server/config.h"
#include "daemon/server/journal.h"
#include "daemon/server/process.h"

enum {
    TICK_MS = 50,
    START_TIMEOUT_MS = 120000,
    // How long a worker has to exit by itself, and again after SIGKILL.
    EXIT_TIMEOUT_MS = 5000,
    STOP_TIMEOUT_MS = 30000,
    // Deaths in a row after which restarts slow down.
    QUICK_RESTARTS = 3,
    LEAST_DELAY_MS = 250,
    MOST_DELAY_MS = 30000,
    EVENT_SPARE_BYTES = 64 << 20,
};

static uint64_t now_ms(void)
{
    return monotonic_ns() / 1000000;
}

static void on_tick(uv_timer_t *timer);

static void keep_ticking(struct supervisor *self)
{
    if (uv_is_active((uv_handle_t *)&self->ticker))
        return;
    self->last_tick_ms = self->life.heard_ms = now_ms();
    uv_timer_start(&self->ticker, on_tick, TICK_MS, TICK_MS);
}

static void enter(struct supervisor *self, enum worker_state state)
{
    self->life.state = state;
    self->life.state_ms = now_ms();
    keep_ticking(self);
}

// ---------------------------------------------------------------- talking

void supervisor_send(struct supervisor *self, Armcld__Worker__Command *command, int fd)
{
    channel_send(&self->life.process->channel, &command->base, fd);
}

bool supervisor_call(struct supervisor *self, struct call *call, Armcld__Worker__Command *command,
                     int fd, struct status *status)
{
    call->id = ++self->last_call_id;
    if (!id_map_add(&self->calls, call)) {
        call->id = 0;
        return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    }
    SET(*command, id, call->id);
    supervisor_send(self, command, fd);
    keep_ticking(self);
    return true;
}

void supervisor_ask_for_report(struct supervisor *self)
{
    if (self->life.state != WORKER_UP || self->life.ping_ms)
        return;
    supervisor_send(self, &COMMAND(REPORT, report, true), -1);
    self->life.ping_ms = now_ms();
    keep_ticking(self);
}

static void call_close(struct supervisor *self, struct call *call)
{
    id_map_remove(&self->calls, call->id);
    call->id = 0;
}

static void keep_report(struct supervisor *self, const struct frame *frame)
{
    Armcld__Worker__Event *copy = armcld__worker__event__unpack(NULL, frame->size, frame->bytes);
    if (!copy)
        return;
    if (self->last_report)
        armcld__worker__event__free_unpacked(self->last_report, NULL);
    self->last_report = copy;
    self->life.programs_compiled = copy->report->programs_compiled;
    self->life.ping_ms = 0;
}

static void on_start_answer(struct supervisor *self, const Armcld__Worker__Event *event)
{
    if (event->kind_case == ARMCLD__WORKER__EVENT__KIND_ERROR) {
        self->life.refused = true;
        snprintf(self->life.cause, sizeof(self->life.cause), "%s",
                 event->error->message ?: "no device");
        enter(self, WORKER_ENDING);
        return;
    }
    self->life.was_up = true;
    self->is_down = false;
    self->failed_starts = 0;
    self->generation++;
    enter(self, WORKER_UP);
    self->hooks->up();
}

static void on_event(struct supervisor *self, const Armcld__Worker__Event *event,
                     const struct frame *frame)
{
    const Armcld__Worker__Event__KindCase kind = event->kind_case;
    if (kind == ARMCLD__WORKER__EVENT__KIND_LOG) {
        journal_from_worker((enum log_level)event->log->level, event->log->text);
        return;
    }
    if (kind == ARMCLD__WORKER__EVENT__KIND_SPARE) {
        Armcld__Worker__Spare answer = *event->spare;
        if (!self->hooks->charge_spare(&answer))
            answer.bytes = 0;
        if (event->spare->bytes > 0 && self->life.state == WORKER_UP)
            supervisor_send(self, &COMMAND(SPARE, spare, &answer), -1);
        return;
    }
    if (kind == ARMCLD__WORKER__EVENT__KIND_REPORT)
        keep_report(self, frame);
    self->life.finished_a_run |= kind == ARMCLD__WORKER__EVENT__KIND_RAN;

    struct call *call = id_map_find(&self->calls, event->id);
    if (call && kind != ARMCLD__WORKER__EVENT__KIND_PROGRESS &&
        kind != ARMCLD__WORKER__EVENT__KIND_CLAIM)
        call_close(self, call);
    if (call && kind == ARMCLD__WORKER__EVENT__KIND_ERROR) {
        struct status error;
        status_set(&error, (enum status_code)event->error->code, "%s", event->error->message ?: "");
        call->answer(call, NULL, &error);
    } else if (call) {
        call->answer(call, event, NULL);
    } else if (event->id && self->life.state == WORKER_STARTING &&
               kind != ARMCLD__WORKER__EVENT__KIND_PROGRESS) {
        on_start_answer(self, event);
    }
    if (kind == ARMCLD__WORKER__EVENT__KIND_REPORT)
        self->hooks->reported();
}

static void take_events(struct supervisor *self, struct channel *channel)
{
    struct frame frame;
    while (frame_next(&channel->reader, INT32_MAX, &frame) == 1) {
        CLEANUP(message_memory_free) struct message_memory memory;
        const Armcld__Worker__Event *event =
            message_decode(&memory, &armcld__worker__event__descriptor, frame.bytes, frame.size,
                           EVENT_SPARE_BYTES);
        self->life.heard_ms = now_ms();
        if (event)
            on_event(self, event, &frame);
        else
            channel->broken = true;
    }
}

// ---------------------------------------------------------------- losing and replacing

static void spawn(struct supervisor *self);

static void on_restart(uv_timer_t *timer)
{
    struct supervisor *self = timer->data;
    self->restarts++;
    spawn(self);
}

static void go_down(struct supervisor *self)
{
    if (!self->is_down)
        log_error("%s", self->fault.message);
    self->is_down = true;
    self->hooks->down();
}

static void restart_later(struct supervisor *self)
{
    const int64_t slowed = (int64_t)self->fruitless_lives - QUICK_RESTARTS;
    const int64_t delay = slowed < 0 && !self->is_down
                              ? 0
                              : min64(LEAST_DELAY_MS << clamp64(slowed, 0, 16), MOST_DELAY_MS);
    self->last_loss_ms = now_ms();
    if (!self->stopping)
        uv_timer_start(&self->restarter, on_restart, (uint64_t)delay, 0);
}

static void blame(struct supervisor *self, const struct worker_board *board)
{
    if (self->life.fault == FAULT_CRASH && oldest_slot(board->build, BOARD_SLOTS))
        self->crashed_while_building = true;
    if (blame_by_board(board, self->life.fault, self->hooks->blame))
        return;
    log_warning("several graphs were on the device; for now it gets one slice at a time");
    self->careful_until_ns = monotonic_ns() + config.limits[LIMIT_QUARANTINE_MS] * 1000000;
}

static void describe_end(struct supervisor *self, const struct process *process)
{
    if (self->life.cause[0])
        status_set(&self->fault, STATUS_NO_DEVICE, "%s", self->life.cause);
    else if (process->exit_signal)
        status_set(&self->fault, STATUS_NO_DEVICE, "the worker died of signal %d (%s)",
                   process->exit_signal, strsignal(process->exit_signal));
    else
        status_set(&self->fault, STATUS_NO_DEVICE, "the worker exited with code %d",
                   process->exit_code);
}

static void bury(struct supervisor *self)
{
    struct process *process = self->life.process;
    self->life.state = WORKER_NONE;
    describe_end(self, process);
    if (self->stopping ? process->exit_code || process->exit_signal
                       : !self->life.refused && !self->is_down)
        log_warning("%s", self->fault.message);

    // A kill from outside says nothing about the driver or about any graph.
    const bool innocent = process->exit_signal == SIGKILL && !self->life.killed;
    if (!innocent && !self->life.refused)
        blame(self, process->board);
    self->fruitless_lives = self->life.finished_a_run ? 0 : self->fruitless_lives + !innocent;
    self->failed_starts += !self->life.was_up && !innocent;
    const bool hopeless =
        self->life.refused || !process->exited || self->failed_starts >= QUICK_RESTARTS;

    self->earlier_programs_compiled += self->life.programs_compiled;
    process_free(process);
    self->life = (struct life){0};

    struct status lost;
    status_set(&lost, STATUS_DEVICE_LOST, "the device was lost: %s", self->fault.message);
    for (struct call *call; (call = id_map_take_any(&self->calls));) {
        call->id = 0;
        call->answer(call, NULL, &lost);
    }
    if (hopeless && !self->stopping)
        go_down(self);
    restart_later(self);
}

static void serve(struct channel *channel)
{
    struct supervisor *self = CONTAINER_OF(channel, struct process, channel)->owner;
    take_events(self, channel);
    if (self->life.process->exited) {
        // Its last words may say why.
        while (frame_receive(&channel->reader, channel->fd) > 0)
            take_events(self, channel);
        bury(self);
        return;
    }
    channel_flush(channel);
    if (!channel->broken && !channel->ended) {
        channel_watch(channel, true, false);
        return;
    }
    // Runs fail only after the exit: until then the worker could still write to their outputs.
    uv_poll_stop(&channel->poll);
    if (self->life.state != WORKER_ENDING)
        enter(self, WORKER_ENDING);
}

static void spawn(struct supervisor *self)
{
    self->life.process = process_spawn(serve, self, &self->fault);
    if (!self->life.process) {
        self->fruitless_lives++;
        go_down(self);
        restart_later(self);
        return;
    }
    Armcld__Worker__Start start = ARMCLD__WORKER__START__INIT;
    start.device = (char *)config.device;
    start.cache_directory = (char *)config.cache_dir;
    SET(start, max_cache_bytes, config.limits[LIMIT_CACHE_BYTES]);
    SET(start, log_level, config.log_level);
    SET(start, one_build_at_a_time, self->crashed_while_building);
    SET(start, careful_until_ns, self->careful_until_ns);
    Armcld__Worker__Command command = COMMAND(START, start, &start);
    SET(command, id, ++self->last_call_id);
    supervisor_send(self, &command, -1);
    enter(self, WORKER_STARTING);
}

// ---------------------------------------------------------------- the watchdog

static void kill_worker(struct supervisor *self)
{
    self->life.killed = true;
    process_kill(self->life.process);
    enter(self, WORKER_ENDING);
}

static bool has_lasted(const struct supervisor *self, uint64_t since_ms, uint64_t limit_ms)
{
    return self->last_tick_ms >
           (since_ms > self->resumed_ms ? since_ms : self->resumed_ms) + limit_ms;
}

static enum limit limit_of(enum fault fault)
{
    return fault == FAULT_BUILD_HANG ? LIMIT_BUILD_TIMEOUT_MS : LIMIT_WATCHDOG_MS;
}

static void kill_hung_worker(struct supervisor *self, const char *what, enum fault fault)
{
    snprintf(self->life.cause, sizeof(self->life.cause), "%s outlasted the limit %s = %" PRIu64,
             what, limit_name(limit_of(fault)), config.limits[limit_of(fault)]);
    self->life.fault = fault;
    kill_worker(self);
}

static bool watch_slots(struct supervisor *self, const struct board_slot *slots, const char *what,
                        enum fault fault)
{
    const struct board_slot *oldest = oldest_slot(slots, BOARD_SLOTS);
    const uint64_t since_ns = oldest ? oldest->since_ns : 0;
    const bool hung =
        since_ns && has_lasted(self, since_ns / 1000000, config.limits[limit_of(fault)]);
    if (hung)
        kill_hung_worker(self, what, fault);
    return hung;
}

static void watch_work(struct supervisor *self)
{
    const struct worker_board *board = self->life.process->board;
    const uint64_t watchdog_ms = config.limits[LIMIT_WATCHDOG_MS];
    if (watch_slots(self, board->device, "a dispatch", FAULT_DEVICE_HANG) ||
        watch_slots(self, board->build, "a build", FAULT_BUILD_HANG))
        return;
    if (self->life.ping_ms && has_lasted(self, self->life.ping_ms, watchdog_ms) &&
        has_lasted(self, self->life.heard_ms, watchdog_ms))
        kill_hung_worker(self, "the worker's silence", FAULT_SILENCE);
    else if (!supervisor_has_calls(self) && !self->life.ping_ms)
        uv_timer_stop(&self->ticker);
    else if (has_lasted(self, self->life.heard_ms, watchdog_ms / 8))
        supervisor_ask_for_report(self);
}

static void on_tick(uv_timer_t *timer)
{
    struct supervisor *self = timer->data;
    // If we were stopped ourselves, the worker probably was too.
    const uint64_t now = now_ms();
    if (now > self->last_tick_ms + UINT64_C(40) * TICK_MS)
        self->resumed_ms = now;
    self->last_tick_ms = now;

    const bool may_be_writing = self->stopping && !self->life.killed;
    if (self->life.state == WORKER_NONE) {
        uv_timer_stop(timer);
    } else if (self->life.state == WORKER_UP) {
        watch_work(self);
    } else if (self->life.state == WORKER_STARTING &&
               has_lasted(self, self->life.state_ms, START_TIMEOUT_MS)) {
        snprintf(self->life.cause, sizeof(self->life.cause), "the driver did not start within %d s",
                 START_TIMEOUT_MS / 1000);
        self->life.refused = true;
        kill_worker(self);
    } else if (self->life.state == WORKER_ENDING &&
               has_lasted(self, self->life.state_ms,
                          may_be_writing ? STOP_TIMEOUT_MS : EXIT_TIMEOUT_MS)) {
        if (!self->life.killed) {
            kill_worker(self);
            return;
        }
        snprintf(self->life.cause, sizeof(self->life.cause),
                 "the worker is stuck in the kernel's driver");
        bury(self);
    }
}

// ---------------------------------------------------------------- the rest of the server's view

void supervisor_start(struct supervisor *self, const struct supervisor_hooks *hooks)
{
    *self = (struct supervisor){.hooks = hooks, .fault.message = "the worker is starting"};
    uv_timer_init(uv_default_loop(), &self->ticker);
    uv_timer_init(uv_default_loop(), &self->restarter);
    self->ticker.data = self->restarter.data = self;
    spawn(self);
}

void supervisor_stop(struct supervisor *self)
{
    self->stopping = true;
    uv_timer_stop(&self->restarter);
    if (!self->life.process)
        return;
    channel_flush(&self->life.process->channel);
    frame_writer_free(&self->life.process->channel.writer);
    shutdown(self->life.process->channel.fd, SHUT_WR);
    enter(self, WORKER_ENDING);
}

bool supervisor_has_stopped(const struct supervisor *self)
{
    return self->stopping && !self->life.process;
}

bool supervisor_has_calls(const struct supervisor *self)
{
    return self->calls.root != NULL;
}

uint64_t supervisor_generation(const struct supervisor *self)
{
    return self->life.state == WORKER_UP ? self->generation : 0;
}

bool supervisor_check(struct supervisor *self, struct status *status)
{
    if (self->stopping)
        return status_fail(status, STATUS_SHUTTING_DOWN, "the daemon is shutting down");
    // Somebody wants the device, so a long delay is cut short.
    if (uv_is_active((uv_handle_t *)&self->restarter) &&
        uv_timer_get_due_in(&self->restarter) > 1000) {
        const int64_t waited = (int64_t)(now_ms() - self->last_loss_ms);
        uv_timer_start(&self->restarter, on_restart, (uint64_t)max64(1000 - waited, 0), 0);
    }
    return !self->is_down ||
           status_fail(status, STATUS_NO_DEVICE, "the device is down: %s", self->fault.message);
}

const char *supervisor_fault(const struct supervisor *self)
{
    if (self->life.state == WORKER_UP)
        return NULL;
    return self->life.was_up ? "the worker is ending" : self->fault.message;
}

struct worker_facts supervisor_facts(const struct supervisor *self)
{
    return (struct worker_facts){
        .report = self->last_report ? self->last_report->report : NULL,
        .pid = self->life.process ? self->life.process->handle.pid : 0,
        .restarts = self->restarts,
        .programs_compiled = self->earlier_programs_compiled + self->life.programs_compiled,
    };
}
