// Keeps one worker running: starts it, talks to it, watches it, and replaces it when it dies.
#pragma once

#include <uv.h>

#include "daemon/base/id_map.h"
#include "daemon/base/status.h"
#include "daemon/server/blame.h"
#include "daemon/server/message.h"

// A command that awaits its final event.
struct call {
    uint64_t id; // 0 unless it is open
    // `error` is set if the command failed or the worker was lost; `event` is NULL in that case.
    void (*answer)(struct call *call, const Armcld__Worker__Event *event,
                   const struct status *error);
};

struct supervisor_hooks {
    void (*up)(void);
    // Starting has failed; supervisor_check says why. It is tried again later.
    void (*down)(void);
    judge *blame;
    void (*reported)(void);
    // Charges or returns a further instance. False if the user has no room.
    bool (*charge_spare)(const Armcld__Worker__Spare *spare);
};

struct worker_facts {
    const Armcld__Worker__Report *report; // the latest; NULL if no worker has ever been up
    int pid;                              // 0 if there is none
    unsigned restarts;
    uint64_t programs_compiled; // by all workers
};

enum worker_state { WORKER_NONE, WORKER_STARTING, WORKER_UP, WORKER_ENDING };

// What is known of the present worker, and forgotten with it.
struct life {
    struct process *process;
    enum worker_state state;
    uint64_t state_ms, heard_ms, ping_ms; // ping_ms is 0 unless a report is awaited
    uint64_t programs_compiled;
    bool was_up, finished_a_run, refused, killed;
    enum fault fault;
    char cause[sizeof(((struct status *)NULL)->message)];
};

// Its members are its own.
struct supervisor {
    const struct supervisor_hooks *hooks;
    struct life life;
    uv_timer_t ticker, restarter;
    struct id_map calls;
    uint64_t last_call_id, generation, earlier_programs_compiled;
    uint64_t last_tick_ms, resumed_ms, last_loss_ms, careful_until_ns;
    unsigned restarts, fruitless_lives, failed_starts;
    bool is_down, stopping, crashed_while_building;
    struct status fault;
    Armcld__Worker__Event *last_report;
};

void supervisor_start(struct supervisor *self, const struct supervisor_hooks *hooks);
// Lets the worker finish its cache writes and exit. Open calls fail.
void supervisor_stop(struct supervisor *self);
bool supervisor_has_stopped(const struct supervisor *self);
bool supervisor_has_calls(const struct supervisor *self);

// Names the worker that is up, or is 0. What was given to another worker must be given again.
uint64_t supervisor_generation(const struct supervisor *self);
// Fails if the device is down. Otherwise a worker is up or is about to be.
bool supervisor_check(struct supervisor *self, struct status *status);
// Why no worker is up, or NULL.
const char *supervisor_fault(const struct supervisor *self);
struct worker_facts supervisor_facts(const struct supervisor *self);

// These need a worker that is up. `fd` is -1 or stays the caller's. A call fails if memory ran out.
void supervisor_send(struct supervisor *self, Armcld__Worker__Command *command, int fd);
bool supervisor_call(struct supervisor *self, struct call *call, Armcld__Worker__Command *command,
                     int fd, struct status *status);
void supervisor_ask_for_report(struct supervisor *self);

// Asks the worker to end the call soon, if it is open. Its answer still comes.
static inline void supervisor_cancel(struct supervisor *self, const struct call *call)
{
    if (call->id && supervisor_generation(self))
        supervisor_send(self, &COMMAND(CANCEL, cancel, call->id), -1);
}
