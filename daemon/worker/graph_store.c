#include "daemon/worker/graph_store.h"

#include "daemon/base/log.h"
#include "daemon/worker/events.h"
#include "daemon/worker/executor/install.h"
#include "daemon/worker/memory/ledger.h"
#include "daemon/worker/order.h"
#include "daemon/worker/state.h"

// Instances beyond a graph's first must leave room for others' graphs. So together they get this
// part of the device's memory at most, but for those that a high run needs beside a lower one.
enum { SPARE_MEMORY_DIVISOR = 16, MAX_SPARE_BYTES = 1 << 30 };
static const uint64_t TRIM_EVERY_NS = 1000000000, UNNEEDED_AFTER_NS = 5000000000,
                      RETRY_AFTER_NS = 1000000000;
// Apart from the ids that the server gives.
static const uint64_t GROWTH_ID = UINT64_C(1) << 52;

struct graph_chore {
    struct task task;
    struct resident *graph;
    struct instance *instance;
};

struct growth {
    struct order order;
    struct resident *graph;
    struct instance *instance;
};

static struct id_map graphs;
static LIST_HEAD(, resident) with_spares;
static uint64_t spare_bytes, next_trim_ns;

struct resident *graph_store_find(uint64_t id)
{
    return id_map_find(&graphs, id);
}

static void count_graph(const struct resident *graph, int change)
{
    worker.device_bytes += change * (resident_bytes(graph) - graph->commons.bytes +
                                     commons_count(&graph->commons, change));
    for (size_t i = 0; i < graph->variant_count; i++)
        worker.variant_uses[graph->variants[i]] += change;
}

static void add_chore(struct resident *graph, struct instance *instance, struct task task)
{
    struct graph_chore *chore = must_have(malloc(sizeof(*chore)));
    *chore = (struct graph_chore){task, graph, instance};
    background_add(&worker.chores, &chore->task);
}

static void free_graph(struct task *task, unsigned thread)
{
    (void)thread;
    struct resident *graph = CONTAINER_OF(task, struct graph_chore, task)->graph;
    const uint64_t bytes = resident_bytes(graph);
    resident_uninstall(graph, worker.chore_queue);
    ledger_stop_expecting(bytes);
}

static void free_chore(struct task *task)
{
    free(CONTAINER_OF(task, struct graph_chore, task));
}

static void discard(struct resident *graph)
{
    count_graph(graph, -1);
    spare_bytes -= (graph->instances - 1) * graph->instance_bytes;
    if (graph->instances > 1)
        LIST_REMOVE(graph, with_spares);
    ledger_expect_return(resident_bytes(graph));
    add_chore(graph, NULL, (struct task){.work = free_graph, .done = free_chore});
    worker_tidy_soon();
}

static void drop_instance(struct resident *graph);

static void discard_if_replaced(struct resident *graph)
{
    if (!graph->is_replaced || graph->open_runs)
        return;
    while (graph->instances > 1)
        drop_instance(graph);
    discard(graph);
}

// For a graph that is not growing: it may be due to go.
static void settle(struct resident *graph)
{
    struct resident *successor = graph->successor;
    if (!graph->removed && !successor)
        return;
    id_map_remove(&graphs, graph->id);
    if (graph->removed) {
        discard(graph);
        if (successor)
            discard(successor);
        return;
    }
    must_have(id_map_add(&graphs, successor) ? successor : NULL);
    graph->is_replaced = true;
    discard_if_replaced(graph);
}

void graph_store_add(struct resident *graph)
{
    struct resident *old = graph_store_find(graph->id);
    count_graph(graph, 1);
    if (!old) {
        must_have(id_map_add(&graphs, graph) ? graph : NULL);
        return;
    }
    if (old->successor)
        discard(old->successor);
    old->successor = graph;
    if (!old->growing)
        settle(old);
}

void graph_store_end_run(struct resident *graph)
{
    graph->open_runs--;
    discard_if_replaced(graph);
}

void graph_store_remove(uint64_t id)
{
    struct resident *graph = graph_store_find(id);
    if (!graph)
        return;
    graph->removed = true;
    if (graph->growing) {
        order_cancel(GROWTH_ID | id);
        scheduler_cancel(&worker.scheduler, GROWTH_ID | id);
    } else {
        settle(graph);
    }
}

// The server's charge is for the instance after the graph's last. A sign of -1 gives it back.
static void tell_server(const struct resident *graph, int sign)
{
    Armcld__Worker__Spare spare = ARMCLD__WORKER__SPARE__INIT;
    SET(spare, graph, graph->id);
    SET(spare, uid, graph->payers[graph->instances]);
    SET(spare, bytes,
        sign * (int64_t)(graph->instance_bytes +
                         (uint64_t)graph->step_count * HOST_BYTES_PER_DISPATCH));
    SEND_EVENT(0, SPARE, spare, &spare);
}

static void give_back(const struct resident *graph)
{
    spare_bytes -= graph->instance_bytes;
    tell_server(graph, -1);
}

static void stop_growing(struct resident *graph, struct instance *instance)
{
    graph->growing = false;
    if (instance) {
        instance->next = graph->idle;
        graph->idle = instance;
        if (++graph->instances == 2)
            LIST_INSERT_HEAD(&with_spares, graph, with_spares);
        worker.device_bytes += graph->instance_bytes;
    } else {
        graph->refused_ns = monotonic_ns();
        ledger_return(graph->instance_bytes);
    }
    settle(graph);
}

static void create_instance(struct task *task, unsigned thread)
{
    struct growth *growth = CONTAINER_OF(task, struct growth, order.task);
    struct order *order = &growth->order;
    if (order_begin(order, thread))
        growth->instance = instance_new(growth->graph, order->preparation.bench, &order->status);
    order_end(order);
    if (!growth->instance)
        log_debug("a graph's runs will not overlap further: %s", order->status.message);
}

static void adopt_instance(struct task *task)
{
    struct growth *growth = CONTAINER_OF(task, struct growth, order.task);
    order_close(&growth->order);
    if (!growth->instance)
        give_back(growth->graph);
    stop_growing(growth->graph, growth->instance);
    free(growth);
}

void graph_store_take_answer(const Armcld__Worker__Spare *answer)
{
    struct resident *graph = graph_store_find(answer->graph);
    if (!answer->bytes || graph->removed) {
        spare_bytes -= graph->instance_bytes;
        stop_growing(graph, NULL);
        return;
    }
    struct growth *growth = must_have(calloc(1, sizeof(*growth)));
    growth->graph = graph;
    order_open(&growth->order, GROWTH_ID | graph->id, NULL, -1);
    growth->order.task = (struct task){.work = create_instance, .done = adopt_instance};
    growth->order.preparation.id = graph->id;
    growth->order.uid = answer->uid;
    growth->order.priority = graph->growing_for;
    background_add(&worker.growths, &growth->order.task);
}

void graph_store_add_instance(const struct run *run, enum priority priority, bool is_urgent)
{
    struct resident *graph = run->graph;
    uint64_t budget =
        min64((int64_t)(worker.device.memory_bytes / SPARE_MEMORY_DIVISOR), MAX_SPARE_BYTES);
    if (graph->growing || graph->is_replaced ||
        (graph->refused_ns && monotonic_ns() - graph->refused_ns < RETRY_AFTER_NS) ||
        (!is_urgent && spare_bytes + graph->instance_bytes > budget) ||
        !ledger_take_if_free(&worker.device, graph->instance_bytes))
        return;
    graph->growing = true;
    graph->growing_for = priority;
    graph->payers[graph->instances] = run->uid;
    spare_bytes += graph->instance_bytes;
    tell_server(graph, 1);
}

static void free_instance(struct task *task, unsigned thread)
{
    (void)thread;
    const struct graph_chore *chore = CONTAINER_OF(task, struct graph_chore, task);
    instance_free(chore->instance, chore->graph, worker.chore_queue);
    ledger_return(chore->graph->instance_bytes);
}

static void drop_instance(struct resident *graph)
{
    struct instance *instance = graph->idle;
    graph->idle = instance->next;
    if (--graph->instances == 1)
        LIST_REMOVE(graph, with_spares);
    give_back(graph);
    worker.device_bytes -= graph->instance_bytes;
    add_chore(graph, instance, (struct task){.work = free_instance, .done = free_chore});
}

int64_t graph_store_trim(int64_t sleep_ns)
{
    if (LIST_EMPTY(&with_spares))
        return sleep_ns;
    const uint64_t now = monotonic_ns();
    if (now >= next_trim_ns) {
        next_trim_ns = now + TRIM_EVERY_NS;
        // One at a time, so that a graph keeps as many as it uses.
        for (struct resident *graph = LIST_FIRST(&with_spares), *next; graph; graph = next) {
            next = LIST_NEXT(graph, with_spares);
            if (graph->idle && !graph->growing && now - graph->crowded_ns > UNNEEDED_AFTER_NS)
                drop_instance(graph);
        }
    }
    const int64_t left_ns = (int64_t)(next_trim_ns - now);
    return sleep_ns < 0 ? left_ns : min64(sleep_ns, left_ns);
}
