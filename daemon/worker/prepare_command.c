#include "daemon/worker/prepare_command.h"

#include "daemon/base/log.h"
#include "daemon/worker/events.h"
#include "daemon/worker/graph_store.h"
#include "daemon/worker/order.h"
#include "daemon/worker/programs/self_test.h"
#include "daemon/worker/report.h"
#include "daemon/worker/state.h"
#include "daemon/worker/tuning/winners.h"

struct prepare_task {
    struct task task;
    uint64_t id;
    bool self_test; // of every variant, in place of a graph
    struct preparation preparation;
    struct resident *graph;
    struct status status;
};

static void report_progress(void *context, unsigned built, unsigned total)
{
    const struct prepare_task *task = CONTAINER_OF(context, struct prepare_task, preparation);
    Armcld__V1__Progress progress = ARMCLD__V1__PROGRESS__INIT;
    SET(progress, programs_built, built);
    SET(progress, programs_total, total);
    SEND_EVENT(task->id, PROGRESS, progress, &progress);
}

static struct resident *prepare_graph(struct preparation *preparation, struct status *status)
{
    if (!preparation_load(preparation, status))
        return NULL;
    if (!preparation->options.preferred)
        winners_apply(preparation);
    return self_test_plan(preparation, status) ? preparation_install(preparation, status) : NULL;
}

static void prepare(struct task *base, unsigned thread)
{
    struct prepare_task *task = CONTAINER_OF(base, struct prepare_task, task);
    struct preparation *preparation = &task->preparation;
    uint64_t start_ns = monotonic_ns(), compiled = worker.library.compiled;
    if (order_begin(preparation, thread, &task->status)) {
        if (task->self_test)
            self_test_all(preparation, &task->status);
        else
            task->graph = prepare_graph(preparation, &task->status);
    }
    order_end(preparation);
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
    SET(prepared, device_bytes, graph->constant_bytes + graph->instance_bytes);
    SEND_EVENT(id, PREPARED, prepared, &prepared);
}

static void finish_preparing(struct task *base)
{
    struct prepare_task *task = CONTAINER_OF(base, struct prepare_task, task);
    if (task->graph) {
        graph_store_add(task->graph);
        send_prepared(task->id, task->graph, task->preparation.options.tuning.variants != NULL);
    } else if (task->status.code) {
        send_error(task->id, &task->status);
    } else {
        send_report(task->id);
    }
    worker_tidy_soon();
    free(task);
}

void prepare_command_start(uint64_t id, const Armcld__Worker__Prepare *command, int fd)
{
    struct prepare_task *task = must_have(malloc(sizeof(*task)));
    *task = (struct prepare_task){
        .task = {.work = prepare, .done = finish_preparing}, .id = id, .self_test = !command};
    order_read(&task->preparation, command, fd);
    task->preparation.progress.report = report_progress;
    background_add(&worker.preparations, &task->task);
}
