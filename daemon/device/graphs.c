// The prepared graphs: their making, growing and freeing, all of it off the executor.
#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/device/prepare.h"
#include "daemon/device/state.h"
#include "daemon/device/tuning_cache.h"

// Instances beyond a graph's first are charged to no user, so together they get this part of the
// device's memory at most.
enum { SPARE_MEMORY_DIVISOR = 16, MAX_SPARE_BYTES = 1 << 30 };

struct prepare_task {
    struct task task;
    uint64_t id;
    bool self_test; // of every variant, in place of a graph
    struct preparation preparation;
    struct prepared *prepared;
    struct status status;
};

struct graph_chore {
    struct task task;
    struct prepared *graph;
    struct instance *instance;
};

static struct table graphs;
static uint64_t spare_bytes;
// Reports are sent from any thread.
static _Atomic uint64_t device_bytes;
static _Atomic uint32_t variant_uses[MAX_VARIANTS];

struct prepared *graphs_find(uint64_t id)
{
    return table_find(&graphs, id);
}

uint64_t graphs_device_bytes(void)
{
    return device_bytes;
}

uint32_t graphs_using(size_t variant)
{
    return variant_uses[variant];
}

static void count_graph(const struct prepared *graph, int change)
{
    device_bytes += change * (graph->constant_bytes + graph->instances * graph->instance_bytes);
    for (size_t i = 0; i < MAX_VARIANTS && op_variant_at(i); i++)
        for (size_t used = 0; used < graph->variant_count; used++)
            variant_uses[i] += graph->variants[used] == op_variant_at(i) ? change : 0;
}

static void report_progress(void *context, unsigned built, unsigned total)
{
    const struct prepare_task *task = CONTAINER_OF(context, struct prepare_task, preparation);
    Armcld__V1__Progress progress = ARMCLD__V1__PROGRESS__INIT;
    SET(progress, programs_built, built);
    SET(progress, programs_total, total);
    SEND_EVENT(task->id, PROGRESS, progress, &progress);
}

static struct prepared *prepare_graph(struct preparation *preparation, struct status *status)
{
    if (!prepare_load(preparation, status))
        return NULL;
    if (!preparation->options.preferred_variants.count)
        tuning_cache_apply(preparation);
    return self_test_plan(preparation, status) ? prepare_finish(preparation, status) : NULL;
}

static void prepare(struct task *base, unsigned thread)
{
    struct prepare_task *task = CONTAINER_OF(base, struct prepare_task, task);
    struct preparation *preparation = &task->preparation;
    uint64_t start_ns = monotonic_ns(), compiled = worker.programs.compiled;
    if (order_begin(preparation, thread, &task->status)) {
        if (task->self_test)
            self_test_all(preparation, &task->status);
        else
            task->prepared = prepare_graph(preparation, &task->status);
    }
    order_end(preparation);
    log_debug("a preparation took %.1f ms", (double)(monotonic_ns() - start_ns) / 1e6);
    if (worker.programs.compiled != compiled)
        send_report(0);
}

static void send_prepared(uint64_t id, const struct prepared *graph, bool tuned)
{
    char *names[MAX_PLAN_VARIANTS];
    for (size_t i = 0; i < graph->variant_count; i++)
        names[i] = (char *)graph->variants[i]->name;
    Armcld__Worker__Prepared prepared = ARMCLD__WORKER__PREPARED__INIT;
    prepared.variants = names;
    prepared.n_variants = graph->variant_count;
    SET(prepared, tuned, tuned);
    SET(prepared, programs, graph->program_count);
    SET(prepared, dispatches, graph->dispatch_count);
    SET(prepared, device_bytes, graph->constant_bytes + graph->instance_bytes);
    SEND_EVENT(id, PREPARED, prepared, &prepared);
}

static void finish_preparing(struct task *base)
{
    struct prepare_task *task = CONTAINER_OF(base, struct prepare_task, task);
    if (task->prepared) {
        must_have(table_add(&graphs, task->prepared) ? task : NULL);
        count_graph(task->prepared, 1);
        send_prepared(task->id, task->prepared, task->preparation.options.tuning.variants != NULL);
    } else if (task->status.code) {
        send_error(task->id, &task->status);
    } else {
        send_report(task->id);
    }
    worker_tidy_soon();

    free(task);
}

void graphs_prepare(uint64_t id, const Armcld__Worker__Prepare *command, int fd)
{
    struct prepare_task *task = must_have(malloc(sizeof(*task)));
    *task = (struct prepare_task){
        .task = {.work = prepare, .done = finish_preparing}, .id = id, .self_test = !command};
    order_read(&task->preparation, command, fd);
    task->preparation.progress.report = report_progress;
    background_add(&worker.preparations, &task->task);
}

void graphs_self_test(uint64_t id)
{
    graphs_prepare(id, NULL, -1);
}

static void add_chore(struct prepared *graph, struct task task)
{
    struct graph_chore *chore = must_have(malloc(sizeof(*chore)));
    *chore = (struct graph_chore){.task = task, .graph = graph};
    background_add(&worker.chores, &chore->task);
}

static void free_graph(struct task *task, unsigned thread)
{
    (void)thread;
    prepared_free(CONTAINER_OF(task, struct graph_chore, task)->graph, worker.chore_bench.queue);
}

static void free_chore(struct task *task)
{
    free(CONTAINER_OF(task, struct graph_chore, task));
}

static void discard(struct prepared *graph)
{
    count_graph(graph, -1);
    spare_bytes -= (graph->instances - 1) * graph->instance_bytes;
    add_chore(graph, (struct task){.work = free_graph, .done = free_chore});
    worker_tidy_soon();
}

void graphs_remove(uint64_t id)
{
    struct prepared *graph = graphs_find(id);
    if (!graph)
        return;
    table_remove(&graphs, id);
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
    struct prepared *graph = chore->graph;
    graph->growing = false;
    if (chore->instance) {
        chore->instance->next = graph->idle;
        graph->idle = chore->instance;
        graph->instances++;
        device_bytes += graph->instance_bytes;
    } else {
        graph->cannot_grow = true;
        spare_bytes -= graph->instance_bytes;
    }
    if (graph->removed)
        discard(graph);
    free(chore);
}

void graphs_add_instance(struct prepared *graph)
{
    uint64_t budget =
        min64((int64_t)(worker.device.memory_bytes / SPARE_MEMORY_DIVISOR), MAX_SPARE_BYTES);
    if (graph->growing || graph->cannot_grow || spare_bytes + graph->instance_bytes > budget)
        return;
    graph->growing = true;
    spare_bytes += graph->instance_bytes;
    add_chore(graph, (struct task){.work = create_instance, .done = adopt_instance});
}
