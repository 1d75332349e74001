#include "daemon/device/tuner.h"

#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/device/specimen.h"
#include "daemon/device/tuning_cache.h"

// Runs are repeated for this long, and their least time counts: other work only ever adds to it.
static const uint64_t MEASURE_NS = 300000000;
enum { MIN_RUNS = 5, MAX_RUNS = 200 };
// Smaller gains are as likely to be noise.
static const double NODE_MARGIN = 0.95, GRAPH_MARGIN = 0.98;

struct search {
    struct tuner *tuner;
    struct graph *graph;
    // The graph with each tunable node's results as further outputs. Its own outputs would hide
    // most faults: a classifier's are nearly all zero.
    struct graph exposed;
    uint64_t exposed_digest;
    struct pool pool;
    // By node.
    const struct variant **rules, **tried, **winners;
    uint64_t *rule_ns, *tried_ns, *best_ns;
};

static bool wants_more(unsigned runs, uint64_t start_ns)
{
    return runs < MIN_RUNS || (runs < MAX_RUNS && monotonic_ns() - start_ns < MEASURE_NS);
}

static bool time_nodes(struct search *search, struct specimen *specimen, uint64_t *least_ns,
                       struct status *status)
{
    size_t count = search->graph->node_count;
    memset(least_ns, 0xff, count * sizeof(*least_ns));
    uint64_t start_ns = monotonic_ns();
    for (unsigned runs = 0; wants_more(runs, start_ns); runs++) {
        if (!specimen_run(specimen, true, status))
            return false;
        for (size_t node = 0; node < count; node++)
            if (specimen->node_ns[node] < least_ns[node])
                least_ns[node] = specimen->node_ns[node];
    }
    return true;
}

static bool digest_nodes(struct search *search, struct tuning tuning, uint64_t *digest,
                         struct status *status)
{
    CLEANUP(specimen_free) struct specimen specimen = {0};
    if (!specimen_plan(&specimen, search->tuner, &search->exposed, tuning, status) ||
        !specimen_load(&specimen, status) || !specimen_run(&specimen, false, status))
        return false;
    *digest = specimen.digest;
    return true;
}

static bool expose_nodes(struct search *search)
{
    const struct graph *graph = search->graph;
    struct graph *exposed = &search->exposed;
    *exposed = *graph;
    exposed->outputs =
        pool_alloc(&search->pool, graph->node_count, sizeof(struct tensor *[MAX_PORTS]));
    exposed->output_count = 0;
    for (size_t node = 0; exposed->outputs && node < graph->node_count; node++)
        for (size_t i = 0; search->rules[node] && i < MAX_PORTS; i++)
            if (graph->nodes[node].outputs[i])
                exposed->outputs[exposed->output_count++] = graph->nodes[node].outputs[i];
    return exposed->outputs;
}

static bool measure_rules(struct search *search, struct status *status)
{
    const struct tuning tuning = {.separate_layers = true};
    size_t count = search->graph->node_count;
    {
        CLEANUP(specimen_free) struct specimen specimen = {0};
        if (!specimen_plan(&specimen, search->tuner, search->graph, tuning, status))
            return false;
        memcpy(search->rules, specimen.variants, count * sizeof(struct variant *));
        if (!specimen_load(&specimen, status) ||
            !time_nodes(search, &specimen, search->rule_ns, status))
            return false;
    }
    for (size_t node = 0; node < count; node++)
        search->best_ns[node] = (uint64_t)((double)search->rule_ns[node] * NODE_MARGIN);
    if (!expose_nodes(search))
        return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    return !search->exposed.output_count ||
           digest_nodes(search, tuning, &search->exposed_digest, status);
}

// Leaves in `tried` the nodes that the variant changed, and their times in `tried_ns`.
static bool measure_variant(struct search *search, struct trial *trial)
{
    size_t count = search->graph->node_count;
    const struct tuning tuning = {search->tried, true};
    for (size_t node = 0; node < count; node++)
        search->tried[node] = trial->variant;
    CLEANUP(specimen_free) struct specimen specimen = {0};
    if (!specimen_plan(&specimen, search->tuner, search->graph, tuning, &trial->fault))
        return false;
    for (size_t node = 0; node < count; node++) {
        if (specimen.variants[node] != trial->variant || search->rules[node] == trial->variant)
            search->tried[node] = NULL;
        trial->nodes += search->tried[node] != NULL;
    }
    return trial->nodes && specimen_load(&specimen, &trial->fault) &&
           time_nodes(search, &specimen, search->tried_ns, &trial->fault);
}

static void try_variant(struct search *search, struct trial *trial)
{
    uint64_t digest;
    if (!measure_variant(search, trial) ||
        !digest_nodes(search, (struct tuning){search->tried, true}, &digest, &trial->fault))
        return;
    if (digest != search->exposed_digest)
        status_set(&trial->fault, STATUS_INTERNAL, "its results differ");
    for (size_t node = 0; node < search->graph->node_count; node++) {
        if (!search->tried[node])
            continue;
        trial->device_ns += search->tried_ns[node];
        trial->untuned_ns += search->rule_ns[node];
        if (!trial->fault.code && search->tried_ns[node] < search->best_ns[node]) {
            search->best_ns[node] = search->tried_ns[node];
            search->winners[node] = trial->variant;
        }
    }
}

static bool try_variants(struct search *search, struct status *status)
{
    struct tuner *tuner = search->tuner;
    const struct variant *variant;
    for (size_t i = 0; i < MAX_VARIANTS && (variant = op_variant_at(i)); i++) {
        if (!variant_runs_on(variant, &tuner->preparation->programs->device->info))
            continue;
        struct trial *trial = &tuner->trials[tuner->trial_count];
        *trial = (struct trial){.variant = variant};
        try_variant(search, trial);
        if (trial->fault.code == STATUS_CANCELLED) {
            *status = trial->fault;
            return false;
        }
        if (trial->fault.code)
            log_warning("tuning discards the kernel variant %s: %s", variant->name,
                        trial->fault.message);
        tuner->trial_count += trial->nodes || trial->fault.code;
    }
    return true;
}

// The two take turns, so that a change of clocks or load meets both.
static bool race(struct specimen *first, struct specimen *second, struct status *status)
{
    uint64_t start_ns = monotonic_ns();
    for (unsigned runs = 0; wants_more(runs / 4, start_ns); runs++)
        if (!specimen_run(first, false, status) || (second && !specimen_run(second, false, status)))
            return false;
    return true;
}

// The challenger takes over if its plan is another, gives the same outputs and is clearly quicker.
static bool challenge(struct search *search, struct tuning *holder, struct tuning challenger,
                      struct status *status)
{
    struct tuner *tuner = search->tuner;
    CLEANUP(specimen_free) struct specimen first = {0};
    CLEANUP(specimen_free) struct specimen second = {0};
    if (!specimen_plan(&first, tuner, search->graph, *holder, status) ||
        !specimen_load(&first, status) ||
        !specimen_plan(&second, tuner, search->graph, challenger, status))
        return false;
    bool differs = memcmp(first.variants, second.variants,
                          search->graph->node_count * sizeof(struct variant *)) != 0;
    if (!differs && tuner->untuned_ns)
        return true;
    if ((differs && !specimen_load(&second, status)) ||
        !race(&first, differs ? &second : NULL, status))
        return false;
    if (!tuner->untuned_ns)
        tuner->untuned_ns = tuner->tuned_ns = first.least_ns;
    double ratio = (double)second.least_ns / (double)first.least_ns;
    if (differs && first.digest == second.digest && ratio < GRAPH_MARGIN) {
        tuner->tuned_ns = (uint64_t)((double)tuner->tuned_ns * ratio);
        *holder = challenger;
    }
    return true;
}

// Credits each trial with the nodes that use it in the end.
static bool count_wins(struct search *search, struct tuning tuning, struct status *status)
{
    struct tuner *tuner = search->tuner;
    CLEANUP(specimen_free) struct specimen specimen = {0};
    if (!specimen_plan(&specimen, tuner, search->graph, tuning, status))
        return false;
    for (struct trial *trial = tuner->trials; trial < tuner->trials + tuner->trial_count; trial++)
        for (size_t node = 0; node < search->graph->node_count; node++)
            trial->wins += search->winners[node] == trial->variant &&
                           specimen.variants[node] == trial->variant;
    return true;
}

// A kernel that computes several layers takes no node's winner, so both ways are tried.
static bool choose(struct search *search, struct status *status)
{
    struct tuning best = {0};
    return challenge(search, &best, (struct tuning){search->winners, false}, status) &&
           challenge(search, &best, (struct tuning){search->winners, true}, status) &&
           (!best.variants || count_wins(search, best, status)) &&
           tuning_cache_store(search->tuner->preparation, best, status);
}

bool tuner_tune(struct tuner *tuner, struct status *status)
{
    struct search search = {.tuner = tuner, .graph = tuner->preparation->graph};
    size_t count = search.graph->node_count;
    const struct variant **variants = pool_alloc(&search.pool, 3 * count, sizeof(struct variant *));
    uint64_t *times = pool_alloc(&search.pool, 3 * count, sizeof(*times));
    bool done = (variants && times) || status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    if (done) {
        search.rules = variants;
        search.tried = variants + count;
        search.winners = variants + 2 * count;
        search.rule_ns = times;
        search.tried_ns = times + count;
        search.best_ns = times + 2 * count;
        done = measure_rules(&search, status) && try_variants(&search, status) &&
               choose(&search, status);
    }
    tuner->preparation->graph = search.graph;
    pool_free(&search.pool);
    return done;
}
