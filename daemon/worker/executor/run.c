#include "daemon/worker/executor/run.h"

#include <string.h>

#include "daemon/worker/executor/mappings.h"

enum { TIMED_RUNS = 2 }; // of a new graph, to learn what each dispatch costs

// Of a route that is mapped or pinned.
static char *near_side(const struct run *run, const struct route *route)
{
    const struct instance *instance = run->instance;
    return (route->kind == ROUTE_MAPPED ? instance->mappings[route->buffer] : instance->bounce) +
           route->offset;
}

void run_start(struct run *run, uint64_t now)
{
    struct resident *graph = run->graph;
    run->instance = graph->idle;
    graph->idle = run->instance->next;
    graph->crowded_ns = graph->idle ? graph->crowded_ns : now;
    graph->busy_below_high += !run->is_high;
    run->queue_ns = now - run->arrival_ns;
    graph->rehearsals += run->is_rehearsal;
    run->timed = run->step_ns || graph->runs < TIMED_RUNS;
    graph->runs += graph->runs < TIMED_RUNS && !run->is_rehearsal;
    if (!graph->routes.remaps)
        mappings_fill(run->instance, graph, run->ports, NULL);
}

void run_return_instance(struct run *run)
{
    struct resident *graph = run->graph;
    run->instance->next = graph->idle;
    graph->idle = run->instance;
    graph->busy_below_high -= !run->is_high;
    graph->rehearsals -= run->is_rehearsal;
}

void run_start_anew(struct run *run)
{
    run_return_instance(run);
    run->instance = NULL;
    run->step = run->unit = run->deadline_ns = run->device_ns = 0;
    run->is_evicted = false;
    if (run->step_ns)
        memset(run->step_ns, 0, run->graph->step_count * sizeof(*run->step_ns));
}

size_t run_output_bytes(const struct run *run, size_t output)
{
    const struct output_route *route = &run->graph->routes.outputs[output];
    return route->max_rows ? route->data.size / route->max_rows * run->rows[output]
                           : route->data.size;
}

void run_deliver(struct run *run)
{
    const struct routes *routes = &run->graph->routes;
    for (size_t i = 0; i < routes->output_count; i++) {
        const struct output_route *route = &routes->outputs[i];
        uint32_t rows = 0;
        if (route->row_count.kind != ROUTE_NONE)
            memcpy(&rows, near_side(run, &route->row_count), sizeof(rows));
        run->rows[i] = min64(rows, (int64_t)route->max_rows);
        const size_t size = run_output_bytes(run, i);
        if (size && route->data.kind != ROUTE_COPIED)
            memcpy(run->ports[routes->input_count + i], near_side(run, &route->data), size);
    }
}
