// Keeps one worker running: starts it, talks to it, watches it, and replaces it when it dies.
#pragma once

#include "daemon/base/status.h"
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
    // The worker crashed or hung with this graph's work. Returns its faults in a row.
    unsigned (*blame)(uint64_t graph);
    void (*reported)(void);
};

struct worker_facts {
    const Armcld__Worker__Report *report; // the latest; NULL if no worker has ever been up
    int pid;                              // 0 if there is none
    unsigned restarts;
    uint64_t programs_compiled; // by all workers
};

void supervisor_start(const struct supervisor_hooks *hooks);
// Lets the worker finish its cache writes and exit. Open calls fail.
void supervisor_stop(void);
bool supervisor_has_stopped(void);
bool supervisor_has_calls(void);

// Names the worker that is up, or is 0. What was given to another worker must be given again.
uint64_t supervisor_generation(void);
// Fails if the device is down. Otherwise a worker is up or is about to be.
bool supervisor_check(struct status *status);
// Why no worker is up, or NULL.
const char *supervisor_fault(void);
struct worker_facts supervisor_facts(void);

// These need a worker that is up. `fd` is -1 or stays the caller's. A call fails if memory ran out.
void supervisor_send(Armcld__Worker__Command *command, int fd);
bool supervisor_call(struct call *call, Armcld__Worker__Command *command, int fd,
                     struct status *status);
void supervisor_ask_for_report(void);

// Asks the worker to end the call soon, if it is open. Its answer still comes.
static inline void supervisor_cancel(const struct call *call)
{
    if (call->id && supervisor_generation())
        supervisor_send(&COMMAND(CANCEL, cancel, call->id), -1);
}
