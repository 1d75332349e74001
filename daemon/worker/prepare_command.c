#include "daemon/worker/prepare_command.h"

#include "daemon/base/log.h"
#include "daemon/worker/events.h"
#include "daemon/worker/graph_store.h"
#include "daemon/worker/order.h"
#include "daemon/worker/programs/self_test.h"
#include "daemon/worker/report.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tuning/winners.h"

// Threads that only a user with no prepare under way may take.
enum { RESERVED_THREADS = 4 };

struct prepare_order {
    struct order order;
    bool self_test; // of every variant, in place of a graph
    struct resident *graph;
    TAILQ_ENTRY(prepare_order) link;
};

static TAILQ_HEAD(, prepare_order) waiting = TAILQ_HEAD_INITIALIZER(waiting),
                                   started = TAILQ_HEAD_INITIALIZER(started);

static void report_progress(void *context, unsigned built, unsigned total)
{
    const struct order *order = context;
    Armcld__V1__Progress progress = ARMCLD__V1__PROGRESS__INIT;
    SET(progress, programs_built, built);
    SET(progress, programs_total, total);
    SEND_EVENT(order->id, PROGRESS, progress, &progress);
}

static struct resident *prepare_graph(struct order *order)
{
    struct preparation *preparation = &order->preparation;
    if (!preparation_load(preparation, &order->status))
        return NULL;
    if (!preparation->options.preferred)
        winners_apply(preparation);
    return self_test_plan(preparation, &order->status) && order_claim_memory(order)
               ? preparation_install(preparation, &order->status)
               : NULL;
}

static void prepare(struct task *task, unsigned thread)
{
    struct prepare_order *self = CONTAINER_OF(task, struct prepare_order, order.task);
    struct order *order = &self->order;
    uint64_t start_ns = monotonic_ns(), compiled = worker.library.compiled;
    if (order_begin(order, thread)) {
        if (self->self_test)
            self_test_all(&order->preparation, &order->status);
        else
            self->graph = prepare_graph(order);
    }
    order_end(order);
    log_debug("a preparation took %.1f ms", (double)(monotonic_ns() - start_ns) / 1e6);
    if (worker.library.compiled != compiled)
        send_report(0);
}

static void send_prepared(uint64_t id, const struct resident *graph, bool tuned)
{
    char *names[VARIANT_END];
    for (size_t i = 0; i < graph->variant_count; i++)
        names[i] = (char *)variants[graph->variants[i]]->name;
    Armcld__Worker__Prepared prepared = ARMCLD__WORKER__PREPARED__INIT;
    prepared.variants = names;
    prepared.n_variants = graph->variant_count;
    SET(prepared, tuned, tuned);
    SET(prepared, programs, graph->program_count);
    SET(prepared, dispatches, graph->dispatch_count);
    SET(prepared, device_bytes, resident_bytes(graph));
    SET(prepared, charged_bytes,
        resident_bytes(graph) + (uint64_t)graph->dispatch_count * HOST_BYTES_PER_DISPATCH);
    SEND_EVENT(id, PREPARED, prepared, &prepared);
}

static bool may_start(const struct prepare_order *candidate)
{
    unsigned count = 0;
    bool has_one = false;
    const struct prepare_order *other;
    TAILQ_FOREACH (other, &started, link) {
        count++;
        has_one |= other->order.uid == candidate->order.uid;
    }
    return count + (has_one ? RESERVED_THREADS : 0) < worker.preparations.max_threads;
}

static void start(struct prepare_order *self)
{
    TAILQ_INSERT_TAIL(&started, self, link);
    background_add(&worker.preparations, &self->order.task);
}

static void finish(struct task *task)
{
    struct prepare_order *self = CONTAINER_OF(task, struct prepare_order, order.task);
    struct order *order = &self->order;
    if (self->graph) {
        graph_store_add(self->graph);
        send_prepared(order->id, self->graph, order->preparation.options.tuning.variants != NULL);
    } else if (order->status.code) {
        send_error(order->id, &order->status);
    } else {
        send_report(order->id);
    }
    order_close(order);
    TAILQ_REMOVE(&started, self, link);
    free(self);

    for (struct prepare_order *first = TAILQ_FIRST(&waiting), *next; first; first = next) {
        next = TAILQ_NEXT(first, link);
        if (may_start(first)) {
            TAILQ_REMOVE(&waiting, first, link);
            start(first);
            return;
        }
    }
}

void prepare_command_start(uint64_t id, const Armcld__Worker__Prepare *command, int fd)
{
    struct prepare_order *self = must_have(calloc(1, sizeof(*self)));
    order_open(&self->order, id, command, fd);
    self->order.task = (struct task){.work = prepare, .done = finish};
    self->order.preparation.progress.report = report_progress;
    self->self_test = !command;
    if (may_start(self))
        start(self);
    else
        TAILQ_INSERT_TAIL(&waiting, self, link);
}
