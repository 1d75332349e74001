#include "daemon/worker/tuning/specimen.h"

#include <limits.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/base/util.h"
#include "daemon/worker/executor/mappings.h"
#include "daemon/worker/programs/self_test.h"

bool specimen_plan(struct specimen *specimen, struct preparation *preparation, struct graph *graph,
                   struct tuning tuning, struct status *status)
{
    *specimen = (struct specimen){.preparation = preparation,
                                  .choice_count = graph->node_ids * CHOICES_PER_NODE};
    preparation->graph = graph;
    preparation->options.tuning = tuning;
    preparation->progress.alive(preparation->progress.context);
    if (!self_test_plan(preparation, status))
        return false;
    specimen->picks = pool_copy(&specimen->pool, preparation->plan->choices,
                                specimen->choice_count * sizeof(struct pick));
    return specimen->picks || status_out_of_memory(status);
}

// Random bits would make most floats huge or tiny, so those lie between 0.5 and 1.
static void fill(void *memory, const struct tensor *tensor, unsigned short seed[3])
{
    uint8_t *bytes = memory;
    size_t size = (size_t)tensor_bytes(tensor);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(nrand48(seed) >> 16);
    for (size_t i = 0; tensor->dtype == DTYPE_F32 && i < size; i += 4)
        bytes[i + 3] = 0x3f, bytes[i + 2] &= 0x7f;
    for (size_t i = 0; tensor->dtype == DTYPE_F16 && i < size; i += 2)
        bytes[i + 1] = 0x38 | (bytes[i + 1] & 3);
}

static bool make_ports(struct specimen *specimen, const struct graph *graph)
{
    struct pool *pool = &specimen->pool;
    size_t count = graph->input_count + graph->output_count;
    specimen->ports = pool_alloc(pool, count, sizeof(void *));
    specimen->rows = pool_alloc(pool, graph->output_count, sizeof(uint32_t));
    specimen->step_ns = pool_alloc(pool, specimen->graph->step_count, sizeof(uint64_t));
    specimen->choice_ns = pool_alloc(pool, specimen->choice_count, sizeof(uint64_t));
    if (!specimen->ports || !specimen->rows || !specimen->step_ns || !specimen->choice_ns)
        return false;
    unsigned short seed[3] = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_input = i < graph->input_count;
        const struct tensor *tensor =
            is_input ? graph->inputs[i] : graph->outputs[i - graph->input_count];
        if (!(specimen->ports[i] = pool_alloc(pool, (size_t)tensor_bytes(tensor), 1)))
            return false;
        if (is_input)
            fill(specimen->ports[i], tensor, seed);
    }
    return true;
}

bool specimen_load(struct specimen *specimen, struct status *status)
{
    const struct preparation *preparation = specimen->preparation;
    specimen->graph = preparation_install(preparation, status);
    return specimen->graph &&
           (make_ports(specimen, preparation->graph) || status_out_of_memory(status));
}

static uint64_t digest_of(const struct run *run)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < run->graph->routes.output_count; i++)
        digest = XXH3_64bits_withSeed(run->ports[run->graph->routes.input_count + i],
                                      run_output_bytes(run, i), digest);
    return digest;
}

bool specimen_run(struct specimen *specimen, bool profile, struct status *status)
{
    struct resident *graph = specimen->graph;
    memset(specimen->step_ns, 0, graph->step_count * sizeof(uint64_t));
    memset(specimen->choice_ns, 0, specimen->choice_count * sizeof(uint64_t));
    struct run run = {.graph = graph,
                      .ports = specimen->ports,
                      .rows = specimen->rows,
                      .wants_timers = true,
                      .step_ns = profile ? specimen->step_ns : NULL};
    const struct workbench *bench = &specimen->preparation->bench;
    if (!bench->run(bench->context, &run, status))
        return false;
    if (!specimen->least_ns)
        specimen->digest = digest_of(&run);
    if (!specimen->least_ns || run.device_ns < specimen->least_ns)
        specimen->least_ns = run.device_ns ?: 1;
    for (size_t i = 0; i < graph->step_count; i++) {
        if (graph->steps[i].kind != STEP_DISPATCH)
            continue;
        // A node's own variant decides what assistance it needs, so it answers for that time too.
        const size_t choice = graph->steps[i].dispatch.choice;
        specimen->choice_ns[choice] += specimen->step_ns[i];
        if (choice % CHOICES_PER_NODE)
            specimen->choice_ns[choice - 1] += specimen->step_ns[i];
    }
    return true;
}

bool specimen_repeat(struct specimen *specimen, size_t choice, uint64_t *ns, struct status *status)
{
    enum { MAX_LAUNCHES = 64, LONG_ENOUGH_NS = 1000000 };
    struct resident *graph = specimen->graph;
    const struct workbench *bench = &specimen->preparation->bench;
    struct step steps[MAX_LAUNCHES];
    cl_kernel kernels[MAX_LAUNCHES];
    size_t own = 0;
    for (size_t i = 0; i < graph->step_count && own < MAX_LAUNCHES; i++) {
        const struct step *step = &graph->steps[i];
        if (step->kind == STEP_DISPATCH &&
            step->dispatch.choice / CHOICES_PER_NODE == choice / CHOICES_PER_NODE) {
            steps[own] = *step;
            kernels[own++] = graph->idle->kernels[i];
        }
    }
    *ns = specimen->choice_ns[choice];
    if (!own || *ns >= LONG_ENOUGH_NS)
        return true;
    const size_t rounds =
        (size_t)min64(LONG_ENOUGH_NS / (int64_t)(*ns ?: 1), MAX_LAUNCHES / (int64_t)own);
    for (size_t i = own; i < rounds * own; i++) {
        steps[i] = steps[i - own];
        kernels[i] = kernels[i - own];
    }
    const cl_int error = graph->routes.remaps ? mappings_close(graph->idle, graph, bench->queue)
                                                    ?: clFinish(bench->queue)
                                              : CL_SUCCESS;
    struct resident part = {.id = graph->id,
                            .device = graph->device,
                            .steps = steps,
                            .step_count = rounds * own,
                            .idle = &(struct instance){.kernels = kernels},
                            .instances = 1,
                            .runs = UINT_MAX};
    struct run run = {.graph = &part, .wants_timers = true};
    if (!opencl_check(error, "unmap a buffer", status) || !bench->run(bench->context, &run, status))
        return false;
    *ns = run.device_ns / rounds;
    return true;
}

void specimen_free(struct specimen *specimen)
{
    if (specimen->graph)
        resident_uninstall(specimen->graph, specimen->preparation->bench.queue);
    pool_free(&specimen->pool);
}
