#include "daemon/worker/run_command.h"

#include <string.h>

#include "daemon/base/util.h"
#include "daemon/worker/events.h"
#include "daemon/worker/graph_store.h"
#include "daemon/worker/state.h"

// Runs of graphs with up to this many ports reuse their memory.
enum { COMMON_PORTS = 16, MAX_SPARE_RUNS = 512 };

static struct run *spare_runs;
static unsigned spare_run_count;

static bool is_common(const struct resident *graph)
{
    return graph->routes.input_count + graph->routes.output_count <= COMMON_PORTS;
}

static struct run *run_new(struct resident *graph)
{
    size_t ports =
        is_common(graph) ? COMMON_PORTS : graph->routes.input_count + graph->routes.output_count;
    struct run *run = is_common(graph) ? spare_runs : NULL;
    if (run) {
        spare_runs = run->next;
        spare_run_count--;
    } else if (!(run = malloc(sizeof(*run) +
                              ports * (sizeof(void *) + sizeof(cl_mem) + sizeof(uint32_t))))) {
        return NULL;
    }
    *run = (struct run){.graph = graph, .ports = (void **)(run + 1)};
    run->imports = (cl_mem *)(run->ports + ports);
    run->rows = (uint32_t *)(run->imports + ports);
    return run;
}

static void run_free(struct run *run)
{
    free(run->step_ns);
    if (!is_common(run->graph) || spare_run_count == MAX_SPARE_RUNS) {
        free(run);
        return;
    }
    run->next = spare_runs;
    spare_runs = run;
    spare_run_count++;
}

static void send_failure(uint64_t id, enum status_code code, cl_int error)
{
    struct status status;
    if (error)
        opencl_check(error, "enqueue the run", &status);
    else if (code == STATUS_CANCELLED)
        status_set(&status, code, "the run was cancelled");
    else if (code == STATUS_DEADLINE)
        status_set(&status, code, "the run could not start before its deadline");
    else if (code == STATUS_REGION)
        status_set(&status, code, "the worker cannot map a region that the run uses");
    else if (code == STATUS_UNKNOWN_HANDLE)
        status_set(&status, code, "the graph is not prepared");
    else
        status_set(&status, code, "out of memory");
    send_error(id, &status);
}

static void use_regions(struct run *run, const Armcld__Worker__Run *command)
{
    const struct routes *routes = &run->graph->routes;
    memset((void *)run->ports, 0, (routes->input_count + routes->output_count) * sizeof(void *));
    for (size_t i = 0; i < command->n_inputs + command->n_outputs; i++) {
        const Armcld__V1__RegionRange *range =
            i < command->n_inputs ? command->inputs[i] : command->outputs[i - command->n_inputs];
        if (range->size && !(run->ports[i] = region_store_use(&worker.regions, range->region,
                                                              range->offset, range->size)))
            run->stopped = STATUS_REGION;
    }
}

// A kernel's buffer cannot start further in, since a sub-buffer of an import is not allowed.
static void use_imports(struct run *run, const Armcld__Worker__Run *command)
{
    const struct routes *routes = &run->graph->routes;
    bool has_any = false;
    for (size_t i = 0; i < routes->input_count; i++) {
        const bool may_import =
            run->ports[i] && routes->replaceable[i] && !command->inputs[i]->offset;
        run->imports[i] =
            may_import ? region_store_import(&worker.regions, command->inputs[i]->region) : NULL;
        if (run->imports[i])
            run->ports[i] = NULL;
        has_any |= run->imports[i] != NULL;
    }
    if (!has_any)
        run->imports = NULL;
}

void run_command_start(uint64_t id, const Armcld__Worker__Run *command)
{
    struct resident *graph = graph_store_find(command->graph);
    struct run *run = graph ? run_new(graph) : NULL;
    if (!run) {
        send_failure(id, graph ? STATUS_OUT_OF_MEMORY : STATUS_UNKNOWN_HANDLE, CL_SUCCESS);
        return;
    }
    graph->open_runs++;
    run->id = id;
    run->arrival_ns = monotonic_ns();
    run->deadline_ns = command->deadline_ns;
    run->is_rehearsal = command->is_rehearsal;
    use_regions(run, command);
    use_imports(run, command);
    if (command->profile && !(run->step_ns = calloc(graph->step_count + 1, sizeof(uint64_t))))
        run->stopped = STATUS_OUT_OF_MEMORY;
    // A graph that launches nothing may leave its rehearsal no step at all.
    if (run->stopped || (run->is_rehearsal && !graph->dispatch_count))
        run_command_end(run);
    else
        scheduler_submit(&worker.scheduler, run, command->uid, command->connection,
                         priority_of(command->priority));
}

static void add_profile(Armcld__Worker__Ran *ran, const struct run *run, struct pool *pool)
{
    const struct resident *graph = run->graph;
    Armcld__V1__DispatchTime *time = pool_alloc(pool, graph->dispatch_count, sizeof(*time));
    ran->dispatches = pool_alloc(pool, graph->dispatch_count, sizeof(Armcld__V1__DispatchTime *));
    for (size_t i = 0; time && ran->dispatches && i < graph->step_count; i++) {
        if (graph->steps[i].kind != STEP_DISPATCH)
            continue;
        *time = (Armcld__V1__DispatchTime)ARMCLD__V1__DISPATCH_TIME__INIT;
        time->node = (char *)graph->steps[i].dispatch.node;
        time->kernel = (char *)graph->steps[i].dispatch.kernel;
        SET(*time, device_ns, run->step_ns[i]);
        ran->dispatches[ran->n_dispatches++] = time++;
    }
}

static void send_result(const struct run *run)
{
    CLEANUP(pool_free) struct pool pool = {0};
    Armcld__Worker__Ran ran = ARMCLD__WORKER__RAN__INIT;
    SET(ran, queue_ns, run->queue_ns);
    SET(ran, device_ns, run->device_ns);
    ran.rows = run->rows;
    ran.n_rows = run->graph->routes.variable_rows && !run->is_rehearsal
                     ? run->graph->routes.output_count
                     : 0;
    if (run->step_ns)
        add_profile(&ran, run, &pool);
    SEND_EVENT(run->id, RAN, ran, &ran);
}

void run_command_end(struct run *run)
{
    if (run->awaited) {
        sem_post(run->awaited);
        return;
    }
    if (run->stopped)
        send_failure(run->id, run->stopped, run->error);
    else
        send_result(run);
    struct resident *graph = run->graph;
    run_free(run);
    graph_store_end_run(graph);
}
