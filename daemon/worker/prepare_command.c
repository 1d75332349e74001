#include "daemon/worker/prepare_command.h"

#include <xxhash.h>

#include "daemon/base/log.h"
#include "daemon/worker/events.h"
#include "daemon/worker/graph_store.h"
#include "daemon/worker/order.h"
#include "daemon/worker/programs/self_test.h"
#include "daemon/worker/report.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tuning/winners.h"

// A prepare first tries to do with programs that are built already. If it cannot, it gives up its
// thread and waits in a second lane, so that those who can never queue behind the compiler.
enum lane { LANE_CACHED, LANE_BUILDING };
static const struct {
    unsigned in_all, for_a_user;
    unsigned reserved; // for users who have none
} lane_threads[] = {[LANE_CACHED] = {PREPARING_THREADS - 13, 4, 6}, [LANE_BUILDING] = {12, 3, 4}};

struct prepare_order {
    struct order order;
    bool self_test; // of every variant, in place of a graph
    enum lane lane;
    _Atomic bool needs_build;
    struct resident *graph;
    bool is_tuned;
    uint64_t choices, old_choices; // hashes, of this plan's and of one that it is to replace
    TAILQ_ENTRY(prepare_order) link;
};

static TAILQ_HEAD(, prepare_order) waiting = TAILQ_HEAD_INITIALIZER(waiting),
                                   started = TAILQ_HEAD_INITIALIZER(started);

static struct resident *prepare_graph(struct prepare_order *self)
{
    struct order *order = &self->order;
    struct preparation *preparation = &order->preparation;
    if (!preparation_load(preparation, &order->status))
        return NULL;
    if (!preparation->options.preferred)
        winners_apply(preparation);
    if (!self_test_plan(preparation, &order->status))
        return NULL;
    const struct plan *plan = preparation->plan;
    self->is_tuned = plan->is_tuned || plan->options.tuning.separate_layers;
    self->choices = XXH64(plan->choices, plan->choice_count * sizeof(*plan->choices), 0);
    if (self->choices == self->old_choices)
        status_set(&order->status, STATUS_CANCELLED, "its plan is the same");
    return !order->status.code && order_claim_memory(order)
               ? preparation_install(preparation, &order->status)
               : NULL;
}

static void prepare(struct task *task, unsigned thread)
{
    struct prepare_order *self = CONTAINER_OF(task, struct prepare_order, order.task);
    struct order *order = &self->order;
    uint64_t start_ns = monotonic_ns(), compiled = worker.library.compiled;
    order->status.code = STATUS_OK;
    order->preparation.progress.needs_build = self->lane == LANE_CACHED ? &self->needs_build : NULL;
    if (order_begin(order, thread)) {
        if (self->self_test)
            self_test_all(&order->preparation, &order->status);
        else
            self->graph = prepare_graph(self);
    }
    order_end(order);
    log_debug("a preparation took %.1f ms", (double)(monotonic_ns() - start_ns) / 1e6);
    if (worker.library.compiled != compiled)
        send_report(0);
}

static void send_prepared(const struct prepare_order *self)
{
    const struct resident *graph = self->graph;
    char *names[VARIANT_END];
    for (size_t i = 0; i < graph->variant_count; i++)
        names[i] = (char *)variants[graph->variants[i]]->name;
    Armcld__Worker__Prepared prepared = ARMCLD__WORKER__PREPARED__INIT;
    prepared.variants = names;
    prepared.n_variants = graph->variant_count;
    SET(prepared, tuned, self->is_tuned);
    SET(prepared, choices, self->choices);
    SET(prepared, programs, graph->program_count);
    SET(prepared, dispatches, graph->dispatch_count);
    SET(prepared, device_bytes, resident_bytes(graph));
    SET(prepared, charged_bytes,
        resident_bytes(graph) + (uint64_t)graph->dispatch_count * HOST_BYTES_PER_DISPATCH);
    SEND_EVENT(self->order.id, PREPARED, prepared, &prepared);
}

static bool may_start(const struct prepare_order *candidate)
{
    unsigned count = 0, own = 0;
    const struct prepare_order *other;
    TAILQ_FOREACH (other, &started, link) {
        count += other->lane == candidate->lane;
        own += other->lane == candidate->lane && other->order.uid == candidate->order.uid;
    }
    return own < lane_threads[candidate->lane].for_a_user &&
           count + (own ? lane_threads[candidate->lane].reserved : 0) <
               lane_threads[candidate->lane].in_all;
}

static bool try_to_start(struct prepare_order *self)
{
    if (!may_start(self))
        return false;
    TAILQ_REMOVE(&waiting, self, link);
    TAILQ_INSERT_TAIL(&started, self, link);
    background_add(&worker.preparations, &self->order.task);
    return true;
}

static void join_lane(struct prepare_order *self, enum lane lane)
{
    self->lane = lane;
    TAILQ_INSERT_TAIL(&waiting, self, link);
    try_to_start(self);
}

static void answer(struct prepare_order *self)
{
    struct order *order = &self->order;
    if (self->graph) {
        graph_store_add(self->graph);
        send_prepared(self);
    } else if (order->status.code) {
        send_error(order->id, &order->status);
    } else {
        send_report(order->id);
    }
    order_close(order);
    free(self);
}

static void finish(struct task *task)
{
    struct prepare_order *self = CONTAINER_OF(task, struct prepare_order, order.task), *next;
    TAILQ_REMOVE(&started, self, link);
    TAILQ_FOREACH (next, &waiting, link)
        if (try_to_start(next))
            break;
    if (!self->graph && self->lane == LANE_CACHED && self->needs_build && !self->order.cancelled)
        join_lane(self, LANE_BUILDING);
    else
        answer(self);
}

void prepare_command_cancel(uint64_t id)
{
    struct prepare_order *self;
    TAILQ_FOREACH (self, &waiting, link) {
        if (self->order.id == id) {
            TAILQ_REMOVE(&waiting, self, link);
            status_set(&self->order.status, STATUS_CANCELLED, "it was cancelled");
            answer(self);
            return;
        }
    }
}

void prepare_command_start(uint64_t id, const Armcld__Worker__Prepare *command, int fd)
{
    struct prepare_order *self = must_have(calloc(1, sizeof(*self)));
    order_open(&self->order, id, command, fd);
    self->order.task = (struct task){.work = prepare, .done = finish};
    self->order.preparation.progress.report = order_report_progress;
    self->self_test = !command;
    self->old_choices = command ? command->replaces : 0;
    join_lane(self, command ? LANE_CACHED : LANE_BUILDING);
}
