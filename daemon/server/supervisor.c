#include "daemon/server/supervisor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/table.h"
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

enum state { STATE_NONE, STATE_STARTING, STATE_UP, STATE_ENDING };

// What is known of the present worker, and forgotten with it.
static struct life {
    struct process *process;
    enum state state;
    uint64_t state_ms, heard_ms, ping_ms; // ping_ms is 0 unless a report is awaited
    uint64_t programs_compiled;
    bool was_up, finished_a_run, refused, killed, hung;
    uint64_t hung_graph;
    char cause[sizeof(((struct status *)NULL)->message)];
} life;

static const struct supervisor_hooks *hooks;
static uv_timer_t ticker, restarter;
static struct table calls;
static uint64_t last_call_id, generation, earlier_programs_compiled;
static uint64_t last_tick_ms, resumed_ms, last_loss_ms;
static unsigned restarts, fruitless_lives, failed_starts;
static bool is_down, stopping, crashed_while_building;
static struct status fault = {.message = "the worker is starting"};
static Armcld__Worker__Event *last_report;

static uint64_t now_ms(void)
{
    return monotonic_ns() / 1000000;
}

static void on_tick(uv_timer_t *timer);

static void keep_ticking(void)
{
    if (uv_is_active((uv_handle_t *)&ticker))
        return;
    last_tick_ms = life.heard_ms = now_ms();
    uv_timer_start(&ticker, on_tick, TICK_MS, TICK_MS);
}

static void enter(enum state state)
{
    life.state = state;
    life.state_ms = now_ms();
    keep_ticking();
}

// ---------------------------------------------------------------- talking

void supervisor_send(Armcld__Worker__Command *command, int fd)
{
    channel_send(&life.process->channel, &command->base, fd);
}

bool supervisor_call(struct call *call, Armcld__Worker__Command *command, int fd,
                     struct status *status)
{
    call->id = ++last_call_id;
    if (!table_add(&calls, call)) {
        call->id = 0;
        return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    }
    SET(*command, id, call->id);
    supervisor_send(command, fd);
    keep_ticking();
    return true;
}

void supervisor_ask_for_report(void)
{
    if (life.state != STATE_UP || life.ping_ms)
        return;
    supervisor_send(&COMMAND(REPORT, report, true), -1);
    life.ping_ms = now_ms();
    keep_ticking();
}

static void call_close(struct call *call)
{
    table_remove(&calls, call->id);
    call->id = 0;
}

static void keep_report(const struct frame *frame)
{
    Armcld__Worker__Event *copy = armcld__worker__event__unpack(NULL, frame->size, frame->bytes);
    if (!copy)
        return;
    if (last_report)
        armcld__worker__event__free_unpacked(last_report, NULL);
    last_report = copy;
    life.programs_compiled = copy->report->programs_compiled;
    life.ping_ms = 0;
}

static void on_start_answer(const Armcld__Worker__Event *event)
{
    if (event->kind_case == ARMCLD__WORKER__EVENT__KIND_ERROR) {
        life.refused = true;
        snprintf(life.cause, sizeof(life.cause), "%s", event->error->message ?: "no device");
        enter(STATE_ENDING);
        return;
    }
    life.was_up = true;
    is_down = false;
    failed_starts = 0;
    generation++;
    enter(STATE_UP);
    hooks->up();
}

static void on_event(const Armcld__Worker__Event *event, const struct frame *frame)
{
    const Armcld__Worker__Event__KindCase kind = event->kind_case;
    if (kind == ARMCLD__WORKER__EVENT__KIND_LOG) {
        journal_from_worker((enum log_level)event->log->level, event->log->text);
        return;
    }
    if (kind == ARMCLD__WORKER__EVENT__KIND_REPORT)
        keep_report(frame);
    life.finished_a_run |= kind == ARMCLD__WORKER__EVENT__KIND_RAN;

    struct call *call = table_find(&calls, event->id);
    if (call && kind != ARMCLD__WORKER__EVENT__KIND_PROGRESS)
        call_close(call);
    if (call && kind == ARMCLD__WORKER__EVENT__KIND_ERROR) {
        struct status error;
        status_set(&error, (enum status_code)event->error->code, "%s", event->error->message ?: "");
        call->answer(call, NULL, &error);
    } else if (call) {
        call->answer(call, event, NULL);
    } else if (event->id && life.state == STATE_STARTING &&
               kind != ARMCLD__WORKER__EVENT__KIND_PROGRESS) {
        on_start_answer(event);
    }
    if (kind == ARMCLD__WORKER__EVENT__KIND_REPORT)
        hooks->reported();
}

static void take_events(struct channel *channel)
{
    struct frame frame;
    while (frame_next(&channel->reader, INT32_MAX, &frame) == 1) {
        CLEANUP(message_memory_free) struct message_memory memory;
        const Armcld__Worker__Event *event =
            message_decode(&memory, &armcld__worker__event__descriptor, frame.bytes, frame.size,
                           EVENT_SPARE_BYTES);
        life.heard_ms = now_ms();
        if (event)
            on_event(event, &frame);
        else
            channel->broken = true;
    }
}

// ---------------------------------------------------------------- losing and replacing

static void spawn(void);

static void on_restart(uv_timer_t *timer)
{
    (void)timer;
    restarts++;
    spawn();
}

static void go_down(void)
{
    if (!is_down)
        log_error("%s", fault.message);
    is_down = true;
    hooks->down();
}

static void restart_later(void)
{
    const int64_t slowed = (int64_t)fruitless_lives - QUICK_RESTARTS;
    const int64_t delay =
        slowed < 0 && !is_down ? 0 : min64(LEAST_DELAY_MS << clamp64(slowed, 0, 16), MOST_DELAY_MS);
    last_loss_ms = now_ms();
    if (!stopping)
        uv_timer_start(&restarter, on_restart, (uint64_t)delay, 0);
}

// Returns the most faults in a row among the graphs in busy slots.
static unsigned blame_busy_graphs(const struct board_slot *slots)
{
    unsigned most = 0;
    for (size_t i = 0; i < BOARD_SLOTS; i++) {
        size_t first = 0;
        while (first < i && !(slots[first].since_ns && slots[first].graph == slots[i].graph))
            first++;
        if (slots[i].since_ns && first == i)
            most = (unsigned)max64(most, hooks->blame(slots[i].graph));
    }
    return most;
}

static void blame_for_crash(const struct worker_board *board)
{
    for (size_t i = 0; i < BOARD_SLOTS; i++)
        crashed_while_building |= board->build[i].since_ns != 0;
    // A graph that is being built cannot clear itself by running, so it is spared if a running one
    // has done this before.
    if (blame_busy_graphs(board->device) <= 1)
        blame_busy_graphs(board->build);
}

static void describe_end(const struct process *process)
{
    if (life.cause[0])
        status_set(&fault, STATUS_NO_DEVICE, "%s", life.cause);
    else if (process->exit_signal)
        status_set(&fault, STATUS_NO_DEVICE, "the worker died of signal %d (%s)",
                   process->exit_signal, strsignal(process->exit_signal));
    else
        status_set(&fault, STATUS_NO_DEVICE, "the worker exited with code %d", process->exit_code);
}

static void bury(void)
{
    struct process *process = life.process;
    life.state = STATE_NONE;
    describe_end(process);
    if (stopping ? process->exit_code || process->exit_signal : !life.refused && !is_down)
        log_warning("%s", fault.message);

    // A kill from outside says nothing about the driver or about any graph.
    const bool innocent = process->exit_signal == SIGKILL && !life.killed;
    if (life.hung)
        hooks->blame(life.hung_graph);
    else if (!innocent && !life.refused)
        blame_for_crash(process->board);
    fruitless_lives = life.finished_a_run ? 0 : fruitless_lives + !innocent;
    failed_starts += !life.was_up && !innocent;
    const bool hopeless = life.refused || !process->exited || failed_starts >= QUICK_RESTARTS;

    earlier_programs_compiled += life.programs_compiled;
    process_free(process);
    life = (struct life){0};

    struct status lost;
    status_set(&lost, STATUS_DEVICE_LOST, "the device was lost: %s", fault.message);
    for (struct call *call; (call = table_take_any(&calls));) {
        call->id = 0;
        call->answer(call, NULL, &lost);
    }
    if (hopeless && !stopping)
        go_down();
    restart_later();
}

static void serve(struct channel *channel)
{
    take_events(channel);
    if (life.process->exited) {
        // Its last words may say why.
        while (frame_receive(&channel->reader, channel->fd) > 0)
            take_events(channel);
        bury();
        return;
    }
    channel_flush(channel);
    if (!channel->broken && !channel->ended) {
        channel_watch(channel, true, false);
        return;
    }
    // Runs fail only after the exit: until then the worker could still write to their outputs.
    uv_poll_stop(&channel->poll);
    if (life.state != STATE_ENDING)
        enter(STATE_ENDING);
}

static void spawn(void)
{
    life.process = process_spawn(serve, &fault);
    if (!life.process) {
        fruitless_lives++;
        go_down();
        restart_later();
        return;
    }
    Armcld__Worker__Start start = ARMCLD__WORKER__START__INIT;
    start.device = (char *)config.device;
    start.cache_directory = (char *)config.cache_dir;
    SET(start, max_cache_bytes, config.limits[LIMIT_CACHE_BYTES]);
    SET(start, log_level, config.log_level);
    SET(start, one_build_at_a_time, crashed_while_building);
    Armcld__Worker__Command command = COMMAND(START, start, &start);
    SET(command, id, ++last_call_id);
    supervisor_send(&command, -1);
    enter(STATE_STARTING);
}

// ---------------------------------------------------------------- the watchdog

static void kill_worker(void)
{
    life.killed = true;
    process_kill(life.process);
    enter(STATE_ENDING);
}

static bool has_lasted(uint64_t since_ms, uint64_t limit_ms)
{
    return last_tick_ms > (since_ms > resumed_ms ? since_ms : resumed_ms) + limit_ms;
}

static void kill_hung_worker(const char *what, enum limit limit, uint64_t graph)
{
    snprintf(life.cause, sizeof(life.cause), "%s outlasted the limit %s = %" PRIu64, what,
             limit_name(limit), config.limits[limit]);
    life.hung = true;
    life.hung_graph = graph;
    kill_worker();
}

// The oldest work is to blame: the rest may only be waiting behind it.
static bool watch_slots(const struct board_slot *slots, const char *what, enum limit limit)
{
    uint64_t oldest_ns = UINT64_MAX, graph = 0;
    for (size_t i = 0; i < BOARD_SLOTS; i++) {
        const uint64_t since_ns = slots[i].since_ns;
        if (since_ns && since_ns < oldest_ns) {
            oldest_ns = since_ns;
            graph = slots[i].graph;
        }
    }
    const bool hung = has_lasted(oldest_ns / 1000000, config.limits[limit]);
    if (hung)
        kill_hung_worker(what, limit, graph);
    return hung;
}

static void watch_work(void)
{
    const struct worker_board *board = life.process->board;
    const uint64_t watchdog_ms = config.limits[LIMIT_WATCHDOG_MS];
    if (watch_slots(board->device, "a dispatch", LIMIT_WATCHDOG_MS) ||
        watch_slots(board->build, "a build", LIMIT_BUILD_TIMEOUT_MS))
        return;
    if (life.ping_ms && has_lasted(life.ping_ms, watchdog_ms) &&
        has_lasted(life.heard_ms, watchdog_ms))
        kill_hung_worker("the worker's silence", LIMIT_WATCHDOG_MS, 0);
    else if (!supervisor_has_calls() && !life.ping_ms)
        uv_timer_stop(&ticker);
    else if (has_lasted(life.heard_ms, watchdog_ms / 8))
        supervisor_ask_for_report();
}

static void on_tick(uv_timer_t *timer)
{
    // If we were stopped ourselves, the worker probably was too.
    const uint64_t now = now_ms();
    if (now > last_tick_ms + UINT64_C(40) * TICK_MS)
        resumed_ms = now;
    last_tick_ms = now;

    const bool may_be_writing = stopping && !life.killed;
    if (life.state == STATE_NONE) {
        uv_timer_stop(timer);
    } else if (life.state == STATE_UP) {
        watch_work();
    } else if (life.state == STATE_STARTING && has_lasted(life.state_ms, START_TIMEOUT_MS)) {
        snprintf(life.cause, sizeof(life.cause), "the driver did not start within %d s",
                 START_TIMEOUT_MS / 1000);
        life.refused = true;
        kill_worker();
    } else if (life.state == STATE_ENDING &&
               has_lasted(life.state_ms, may_be_writing ? STOP_TIMEOUT_MS : EXIT_TIMEOUT_MS)) {
        if (!life.killed) {
            kill_worker();
            return;
        }
        snprintf(life.cause, sizeof(life.cause), "the worker is stuck in the kernel's driver");
        bury();
    }
}

// ---------------------------------------------------------------- the rest of the server's view

void supervisor_start(const struct supervisor_hooks *new_hooks)
{
    hooks = new_hooks;
    uv_timer_init(uv_default_loop(), &ticker);
    uv_timer_init(uv_default_loop(), &restarter);
    spawn();
}

void supervisor_stop(void)
{
    stopping = true;
    uv_timer_stop(&restarter);
    if (!life.process)
        return;
    channel_flush(&life.process->channel);
    frame_writer_free(&life.process->channel.writer);
    shutdown(life.process->channel.fd, SHUT_WR);
    enter(STATE_ENDING);
}

bool supervisor_has_stopped(void)
{
    return stopping && !life.process;
}

bool supervisor_has_calls(void)
{
    return calls.root != NULL;
}

uint64_t supervisor_generation(void)
{
    return life.state == STATE_UP ? generation : 0;
}

bool supervisor_check(struct status *status)
{
    if (stopping)
        return status_fail(status, STATUS_SHUTTING_DOWN, "the daemon is shutting down");
    // Somebody wants the device, so a long delay is cut short.
    if (uv_is_active((uv_handle_t *)&restarter) && uv_timer_get_due_in(&restarter) > 1000) {
        const int64_t waited = (int64_t)(now_ms() - last_loss_ms);
        uv_timer_start(&restarter, on_restart, (uint64_t)max64(1000 - waited, 0), 0);
    }
    return !is_down ||
           status_fail(status, STATUS_NO_DEVICE, "the device is down: %s", fault.message);
}

const char *supervisor_fault(void)
{
    if (life.state == STATE_UP)
        return NULL;
    return life.was_up ? "the worker is ending" : fault.message;
}

struct worker_facts supervisor_facts(void)
{
    return (struct worker_facts){
        .report = last_report ? last_report->report : NULL,
        .pid = life.process ? life.process->handle.pid : 0,
        .restarts = restarts,
        .programs_compiled = earlier_programs_compiled + life.programs_compiled,
    };
}
