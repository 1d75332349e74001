#include "daemon/worker/graph_store.h"

#include "daemon/base/log.h"
#include "daemon/worker/executor/install.h"
#include "daemon/worker/memory/ledger.h"
#include "daemon/worker/state.h"

// Instances beyond a graph's first are charged to no user, so together they get this part of the
// device's memory at most, but for those that keep a high run from waiting for a lower one.
enum { SPARE_MEMORY_DIVISOR = 16, MAX_SPARE_BYTES = 1 << 30 };
static const uint64_t TRIM_EVERY_NS = 1000000000, UNNEEDED_AFTER_NS = 5000000000;

struct graph_chore {
    struct task task;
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
    worker.device_bytes += change * resident_bytes(graph);
    for (size_t i = 0; i < graph->variant_count; i++)
        worker.variant_uses[graph->variants[i]] += change;
}

void graph_store_add(struct resident *graph)
{
    must_have(id_map_add(&graphs, graph) ? graph : NULL);
    count_graph(graph, 1);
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
    resident_uninstall(graph, worker.chore_bench.queue);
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

void graph_store_remove(uint64_t id)
{
    struct resident *graph = graph_store_find(id);
    if (!graph)
        return;
    id_map_remove(&graphs, id);
    graph->removed = true;
    if (!graph->growing)
        discard(graph);
}

static void create_instance(struct task *task, unsigned thread)
{
    (void)thread;
    struct graph_chore *chore = CONTAINER_OF(task, struct graph_chore, task);
    struct status status;
    chore->instance = instance_new(chore->graph, worker.chore_bench, &status);
    if (!chore->instance)
        log_debug("a graph's runs will not overlap further: %s", status.message);
}

static void adopt_instance(struct task *task)
{
    struct graph_chore *chore = CONTAINER_OF(task, struct graph_chore, task);
    struct resident *graph = chore->graph;
    graph->growing = false;
    if (chore->instance) {
        chore->instance->next = graph->idle;
        graph->idle = chore->instance;
        if (++graph->instances == 2)
            LIST_INSERT_HEAD(&with_spares, graph, with_spares);
        worker.device_bytes += graph->instance_bytes;
    } else {
        graph->cannot_grow = true;
        ledger_return(graph->instance_bytes);
        spare_bytes -= graph->instance_bytes;
    }
    if (graph->removed)
        discard(graph);
    free(chore);
}

void graph_store_add_instance(struct resident *graph, bool is_urgent)
{
    uint64_t budget =
        min64((int64_t)(worker.device.memory_bytes / SPARE_MEMORY_DIVISOR), MAX_SPARE_BYTES);
    if (graph->growing || graph->cannot_grow ||
        (!is_urgent && spare_bytes + graph->instance_bytes > budget) ||
        !ledger_take_if_free(&worker.device, graph->instance_bytes))
        return;
    graph->growing = true;
    spare_bytes += graph->instance_bytes;
    add_chore(graph, NULL, (struct task){.work = create_instance, .done = adopt_instance});
}

static void free_instance(struct task *task, unsigned thread)
{
    (void)thread;
    const struct graph_chore *chore = CONTAINER_OF(task, struct graph_chore, task);
    instance_free(chore->instance, chore->graph, worker.chore_bench.queue);
    ledger_return(chore->graph->instance_bytes);
}

static void drop_instance(struct resident *graph)
{
    struct instance *instance = graph->idle;
    graph->idle = instance->next;
    if (--graph->instances == 1)
        LIST_REMOVE(graph, with_spares);
    spare_bytes -= graph->instance_bytes;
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
            if (graph->idle && now - graph->crowded_ns > UNNEEDED_AFTER_NS)
                drop_instance(graph);
        }
    }
    const int64_t left_ns = (int64_t)(next_trim_ns - now);
    return sleep_ns < 0 ? left_ns : min64(sleep_ns, left_ns);
}
