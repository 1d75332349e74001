// A command that is carried out on a background thread: a prepare, a self-test, a tuning or a
// further instance. Its thread asks the executor for whatever it needs of the scheduler or the
// server, and waits.
#pragma once

#include "daemon/base/background.h"
#include "daemon/worker/programs/preparation.h"
#include "proto/worker.pb-c.h"

struct order {
    uint64_t id; // first, for the map
    struct task task;
    struct preparation preparation;
    struct status status;

    // Whose share of the device its runs take.
    uint32_t uid;
    uint64_t connection;
    enum priority priority;

    _Atomic bool cancelled;
    struct board_slot *build_slot;
    struct task errand; // for the executor
    sem_t errand_done;
    struct run *run;
    uint64_t claim;
    bool awaits_grant;
    LIST_ENTRY(order) link;
};

// For the executor. The descriptor becomes the order's, and `command` may be NULL.
void order_open(struct order *order, uint64_t id, const Armcld__Worker__Prepare *command, int fd);
void order_close(struct order *order);
void order_take_grant(const Armcld__Worker__Grant *grant);
// An unknown id is ignored.
void order_cancel(uint64_t id);
void orders_cancel_all(void);

// For its own thread. The end is due after a failure too, which is in the order's status. It may
// then begin again.
bool order_begin(struct order *order, unsigned thread);
// Has the server charge what the preparation is about to allocate.
bool order_claim_memory(struct order *order);
void order_end(struct order *order);

// From the order's thread. `context` is the order.
void order_report_progress(void *context, unsigned done, unsigned total);
