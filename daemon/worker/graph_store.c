#include "daemon/worker/graph_store.h"

#include "daemon/base/log.h"
#include "daemon/worker/executor/install.h"
#include "daemon/worker/state.h"

// Instances beyond a graph's first are charged to no user, so together they get this part of the
// device's memory at most.
enum { SPARE_MEMORY_DIVISOR = 16, MAX_SPARE_BYTES = 1 << 30 };

struct graph_chore {
    struct task task;
    struct resident *graph;
    struct instance *instance;
};

static struct id_map graphs;
static uint64_t spare_bytes;

struct resident *graph_store_find(uint64_t id)
{
    return id_map_find(&graphs, id);
}

static void count_graph(const struct resident *graph, int change)
{
    worker.device_bytes +=
        change * (graph->constant_bytes + graph->instances * graph->instance_bytes);
    for (size_t i = 0; i < graph->variant_count; i++)
        worker.variant_uses[graph->variants[i]] += change;
}

void graph_store_add(struct resident *graph)
{
    must_have(id_map_add(&graphs, graph) ? graph : NULL);
    count_graph(graph, 1);
}

static void add_chore(struct resident *graph, struct task task)
{
    struct graph_chore *chore = must_have(malloc(sizeof(*chore)));
    *chore = (struct graph_chore){.task = task, .graph = graph};
    background_add(&worker.chores, &chore->task);
}

static void free_graph(struct task *task, unsigned thread)
{
    (void)thread;
    resident_uninstall(CONTAINER_OF(task, struct graph_chore, task)->graph,
                       worker.chore_bench.queue);
}

static void free_chore(struct task *task)
{
    free(CONTAINER_OF(task, struct graph_chore, task));
}

static void discard(struct resident *graph)
{
    count_graph(graph, -1);
    spare_bytes -= (graph->instances - 1) * graph->instance_bytes;
    add_chore(graph, (struct task){.work = free_graph, .done = free_chore});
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
        graph->instances++;
        worker.device_bytes += graph->instance_bytes;
    } else {
        graph->cannot_grow = true;
        spare_bytes -= graph->instance_bytes;
    }
    if (graph->removed)
        discard(graph);
    free(chore);
}

void graph_store_add_instance(struct resident *graph)
{
    uint64_t budget =
        min64((int64_t)(worker.device.memory_bytes / SPARE_MEMORY_DIVISOR), MAX_SPARE_BYTES);
    if (graph->growing || graph->cannot_grow || spare_bytes + graph->instance_bytes > budget)
        return;
    graph->growing = true;
    spare_bytes += graph->instance_bytes;
    add_chore(graph, (struct task){.work = create_instance, .done = adopt_instance});
}
