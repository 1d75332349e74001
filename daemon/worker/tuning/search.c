#include "daemon/worker/tuning/search.h"

#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/worker/tuning/winners.h"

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
    struct graph *exposed;
    uint64_t exposed_digest;
    struct pool pool;
    // By choice.
    size_t choice_count;
    variant_id *rules, *tried, *winners;
    uint64_t *rule_ns, *tried_ns, *best_ns;
};

static bool wants_more(unsigned runs, uint64_t start_ns)
{
    return runs < MIN_RUNS || (runs < MAX_RUNS && monotonic_ns() - start_ns < MEASURE_NS);
}

static bool time_nodes(struct search *search, struct specimen *specimen, uint64_t *least_ns,
                       struct status *status)
{
    size_t count = search->choice_count;
    memset(least_ns, 0xff, count * sizeof(*least_ns));
    uint64_t start_ns = monotonic_ns();
    for (unsigned runs = 0; wants_more(runs, start_ns); runs++) {
        if (!specimen_run(specimen, true, status))
            return false;
        for (size_t choice = 0; choice < count; choice++)
            if (specimen->choice_ns[choice] < least_ns[choice])
                least_ns[choice] = specimen->choice_ns[choice];
    }
    return true;
}

static bool digest_nodes(struct search *search, struct tuning tuning, uint64_t *digest,
                         struct status *status)
{
    CLEANUP(specimen_free) struct specimen specimen = {0};
    if (!specimen_plan(&specimen, search->tuner->preparation, search->exposed, tuning, status) ||
        !specimen_load(&specimen, status) || !specimen_run(&specimen, false, status))
        return false;
    *digest = specimen.digest;
    return true;
}

static bool expose_nodes(struct search *search, struct status *status)
{
    struct graph *exposed = search->exposed = graph_copy(search->graph, status);
    if (!exposed)
        return false;
    FOR_EACH_NODE (node, exposed) {
        const variant_id *rules = &search->rules[node->id * CHOICES_PER_NODE];
        for (size_t i = 0; (rules[0] || rules[1]) && i < node->output_count; i++)
            if (node->outputs[i] && !node->outputs[i]->exports &&
                !graph_link_output(exposed, node->outputs[i]))
                return status_out_of_memory(status);
    }
    return true;
}

static bool measure_rules(struct search *search, struct status *status)
{
    const struct tuning tuning = {.separate_layers = true};
    size_t count = search->choice_count;
    {
        CLEANUP(specimen_free) struct specimen specimen = {0};
        if (!specimen_plan(&specimen, search->tuner->preparation, search->graph, tuning, status))
            return false;
        memcpy(search->rules, specimen.variants, count * sizeof(variant_id));
        if (!specimen_load(&specimen, status) ||
            !time_nodes(search, &specimen, search->rule_ns, status))
            return false;
    }
    for (size_t choice = 0; choice < count; choice++)
        search->best_ns[choice] = (uint64_t)((double)search->rule_ns[choice] * NODE_MARGIN);
    return expose_nodes(search, status) &&
           digest_nodes(search, tuning, &search->exposed_digest, status);
}

// Leaves in `tried` the nodes that the variant changed, and their times in `tried_ns`.
static bool measure_variant(struct search *search, struct trial *trial)
{
    size_t count = search->choice_count;
    const struct tuning tuning = {search->tried, true};
    for (size_t choice = 0; choice < count; choice++)
        search->tried[choice] = trial->variant;
    CLEANUP(specimen_free) struct specimen specimen = {0};
    if (!specimen_plan(&specimen, search->tuner->preparation, search->graph, tuning, &trial->fault))
        return false;
    for (size_t choice = 0; choice < count; choice++) {
        if (specimen.variants[choice] != trial->variant || search->rules[choice] == trial->variant)
            search->tried[choice] = NO_VARIANT;
        trial->nodes += search->tried[choice] != NO_VARIANT;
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
    for (size_t choice = 0; choice < search->choice_count; choice++) {
        if (!search->tried[choice])
            continue;
        trial->device_ns += search->tried_ns[choice];
        trial->untuned_ns += search->rule_ns[choice];
        if (!trial->fault.code && search->tried_ns[choice] < search->best_ns[choice]) {
            search->best_ns[choice] = search->tried_ns[choice];
            search->winners[choice] = trial->variant;
        }
    }
}

// Whether the planner chose among its family anywhere in the graph.
static bool has_rivals_in_use(const struct search *search, const struct variant *variant)
{
    const size_t length = strcspn(variant->name, ".") + 1;
    for (size_t choice = 0; choice < search->choice_count; choice++)
        if (search->rules[choice] &&
            !strncmp(variants[search->rules[choice]]->name, variant->name, length))
            return true;
    return false;
}

static bool try_variants(struct search *search, struct status *status)
{
    struct tuner *tuner = search->tuner;
    for (variant_id id = 1; id < VARIANT_END; id++) {
        const struct variant *variant = variants[id];
        if (!variant_runs_on(variant, &tuner->preparation->library->device->info) ||
            !has_rivals_in_use(search, variant))
            continue;
        struct trial *trial = &tuner->trials[tuner->trial_count];
        *trial = (struct trial){.variant = id};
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

// The two alternate, so that a change of clocks or load meets both.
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
    if (!specimen_plan(&first, tuner->preparation, search->graph, *holder, status) ||
        !specimen_load(&first, status) ||
        !specimen_plan(&second, tuner->preparation, search->graph, challenger, status))
        return false;
    bool differs =
        memcmp(first.variants, second.variants, search->choice_count * sizeof(variant_id)) != 0;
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
    if (!specimen_plan(&specimen, tuner->preparation, search->graph, tuning, status))
        return false;
    for (struct trial *trial = tuner->trials; trial < tuner->trials + tuner->trial_count; trial++)
        for (size_t choice = 0; choice < search->choice_count; choice++)
            trial->wins += search->winners[choice] == trial->variant &&
                           specimen.variants[choice] == trial->variant;
    return true;
}

// A kernel that computes several layers takes no node's winner, so both ways are tried.
static bool choose(struct search *search, struct status *status)
{
    struct tuning best = {0};
    return challenge(search, &best, (struct tuning){search->winners, false}, status) &&
           challenge(search, &best, (struct tuning){search->winners, true}, status) &&
           (!best.variants || count_wins(search, best, status)) &&
           winners_store(search->tuner->preparation, best, status);
}

bool tuner_tune(struct tuner *tuner, struct status *status)
{
    struct search search = {.tuner = tuner, .graph = tuner->preparation->graph};
    size_t count = search.choice_count = search.graph->node_ids * CHOICES_PER_NODE;
    variant_id *ids = pool_alloc(&search.pool, 3 * count, sizeof(variant_id));
    uint64_t *times = pool_alloc(&search.pool, 3 * count, sizeof(*times));
    bool done = (ids && times) || status_out_of_memory(status);
    if (done) {
        search.rules = ids;
        search.tried = ids + count;
        search.winners = ids + 2 * count;
        search.rule_ns = times;
        search.tried_ns = times + count;
        search.best_ns = times + 2 * count;
        done = measure_rules(&search, status) && try_variants(&search, status) &&
               choose(&search, status);
    }
    tuner->preparation->graph = search.graph;
    graph_free(search.exposed);
    pool_free(&search.pool);
    return done;
}
