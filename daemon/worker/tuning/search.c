#include "daemon/worker/tuning/search.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/worker/tuning/winners.h"

// Runs are repeated for this long, and their least time counts: other work only ever adds to it.
static const uint64_t MEASURE_NS = 100000000;
enum { MIN_RUNS = 3, MAX_RUNS = 200 };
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
    struct pick *rules, *tried, *winners;
    struct pick *sorted; // for a tuning
    unsigned steps_done, steps;
    uint64_t *rule_ns, *tried_ns, *best_ns;
};

static bool wants_more(unsigned runs, uint64_t start_ns)
{
    return runs < MIN_RUNS || (runs < MAX_RUNS && monotonic_ns() - start_ns < MEASURE_NS);
}

// Equal layers get one pick. It lasts until the next call.
static struct tuning tuning_of(struct search *search, const struct pick *picks,
                               bool separate_layers)
{
    struct tuning tuning = {search->sorted, 0, separate_layers};
    size_t count = 0;
    for (size_t choice = 0; choice < search->choice_count; choice++)
        if (picks[choice].variant)
            search->sorted[count++] = picks[choice];
    qsort(search->sorted, count, sizeof(*picks), picks_compare);
    for (size_t i = 0; i < count; i++)
        if (!i || search->sorted[i].layer != search->sorted[tuning.count - 1].layer)
            search->sorted[tuning.count++] = search->sorted[i];
    return tuning;
}

static bool ignores_its_data(variant_id id)
{
    return id && (variant_is_of(variants[id], "gemm") || variant_is_of(variants[id], "depthwise"));
}

// Of the choices that have a variant in `wanted`.
static bool time_nodes(struct search *search, struct specimen *specimen, const struct pick *wanted,
                       uint64_t *least_ns, struct status *status)
{
    memset(least_ns, 0xff, search->choice_count * sizeof(*least_ns));
    uint64_t start_ns = monotonic_ns();
    for (unsigned runs = 0; wants_more(runs, start_ns); runs++) {
        if (!specimen_run(specimen, true, status))
            return false;
        for (size_t choice = 0; choice < search->choice_count; choice++) {
            uint64_t ns = specimen->choice_ns[choice];
            if (ignores_its_data(wanted[choice].variant) &&
                !specimen_repeat(specimen, choice, &ns, status))
                return false;
            least_ns[choice] = ns < least_ns[choice] ? ns : least_ns[choice];
        }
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
        const struct pick *rules = &search->rules[node->id * CHOICES_PER_NODE];
        for (size_t i = 0; (rules[0].variant || rules[1].variant) && i < node->output_count; i++)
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
        memcpy(search->rules, specimen.picks, count * sizeof(struct pick));
        if (!specimen_load(&specimen, status) ||
            !time_nodes(search, &specimen, search->rules, search->rule_ns, status))
            return false;
    }
    for (size_t choice = 0; choice < count; choice++)
        search->best_ns[choice] = (uint64_t)((double)search->rule_ns[choice] * NODE_MARGIN);
    return expose_nodes(search, status) &&
           digest_nodes(search, tuning, &search->exposed_digest, status);
}

// Leaves in `tried` the nodes that the pick changed, and their times in `tried_ns`. False if there
// are none, or with a fault.
static bool measure(struct search *search, struct pick pick, struct status *fault)
{
    for (size_t choice = 0; choice < search->choice_count; choice++) {
        // A setting is tried where its variant is the best so far.
        const variant_id best = search->winners[choice].variant ?: search->rules[choice].variant;
        const bool is_tried = pick.setting ? best == pick.variant
                                           : best && search->rules[choice].variant != pick.variant;
        search->tried[choice] = (struct pick){search->rules[choice].layer,
                                              is_tried ? pick.variant : NO_VARIANT, pick.setting};
    }
    CLEANUP(specimen_free) struct specimen specimen = {0};
    const struct tuning tuning = tuning_of(search, search->tried, true);
    if (!tuning.count ||
        !specimen_plan(&specimen, search->tuner->preparation, search->graph, tuning, fault))
        return false;
    bool changes_any = false;
    for (size_t choice = 0; choice < search->choice_count; choice++) {
        if (specimen.picks[choice].variant != pick.variant)
            search->tried[choice].variant = NO_VARIANT;
        changes_any |= search->tried[choice].variant != NO_VARIANT;
    }
    return changes_any && specimen_load(&specimen, fault) &&
           time_nodes(search, &specimen, search->tried, search->tried_ns, fault);
}

static void try_pick(struct search *search, struct trial *trial, uint32_t setting)
{
    uint64_t digest;
    if (!measure(search, (struct pick){0, trial->variant, setting}, &trial->fault) ||
        !digest_nodes(search, tuning_of(search, search->tried, true), &digest, &trial->fault))
        return;
    // A setting may add floats in another order. It is left out, but says nothing against its
    // variant.
    if (digest != search->exposed_digest && setting)
        return;
    if (digest != search->exposed_digest)
        status_set(&trial->fault, STATUS_INTERNAL, "its results differ");
    const bool is_first = !trial->nodes;
    for (size_t choice = 0; choice < search->choice_count; choice++) {
        if (!search->tried[choice].variant)
            continue;
        trial->nodes += is_first;
        trial->device_ns += is_first ? search->tried_ns[choice] : 0;
        trial->untuned_ns += is_first ? search->rule_ns[choice] : 0;
        if (!trial->fault.code && search->tried_ns[choice] < search->best_ns[choice]) {
            search->best_ns[choice] = search->tried_ns[choice];
            search->winners[choice] = search->tried[choice];
        }
    }
}

// Whether the planner chose among its family anywhere in the graph.
static bool is_candidate(const struct search *search, const struct variant *variant)
{
    const size_t length = strcspn(variant->name, ".") + 1;
    for (size_t choice = 0; choice < search->choice_count; choice++)
        if (search->rules[choice].variant &&
            !strncmp(variants[search->rules[choice].variant]->name, variant->name, length))
            return variant_runs_on(variant, &search->tuner->preparation->library->device->info);
    return false;
}

// False if the tuning was cancelled.
static bool try_settings(struct search *search, struct trial *trial, uint32_t first, uint32_t last,
                         struct status *status)
{
    for (uint32_t setting = first; setting <= last; setting++) {
        search->tuner->report(search->tuner->preparation->progress.context, search->steps_done++,
                              search->steps);
        if (!trial->fault.code)
            try_pick(search, trial, setting);
    }
    if (trial->fault.code == STATUS_CANCELLED)
        *status = trial->fault;
    return trial->fault.code != STATUS_CANCELLED;
}

// Each variant by its own rule first, and then the settings of those that lead somewhere.
static bool try_variants(struct search *search, struct status *status)
{
    struct tuner *tuner = search->tuner;
    struct trial *end = tuner->trials;
    for (variant_id id = 1; id < VARIANT_END; id++) {
        if (is_candidate(search, variants[id])) {
            *end++ = (struct trial){.variant = id};
            search->steps += 1 + variants[id]->settings;
        }
    }
    for (struct trial *trial = tuner->trials; trial < end; trial++)
        if (!try_settings(search, trial, 0, 0, status))
            return false;
    for (struct trial *trial = tuner->trials; trial < end; trial++) {
        if (!try_settings(search, trial, 1, variants[trial->variant]->settings, status))
            return false;
        if (trial->fault.code)
            log_warning("tuning discards the kernel variant %s: %s", variants[trial->variant]->name,
                        trial->fault.message);
        if (trial->nodes || trial->fault.code)
            tuner->trials[tuner->trial_count++] = *trial;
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
        memcmp(first.picks, second.picks, search->choice_count * sizeof(struct pick)) != 0;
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
            trial->wins += search->winners[choice].variant == trial->variant &&
                           specimen.picks[choice].variant == trial->variant;
    return true;
}

// A kernel that computes several layers takes no node's winner, so both ways are tried.
static bool choose(struct search *search, struct status *status)
{
    struct tuning best = {0};
    return challenge(search, &best, tuning_of(search, search->winners, false), status) &&
           challenge(search, &best, tuning_of(search, search->winners, true), status) &&
           (!best.picks || count_wins(search, best, status)) &&
           winners_store(search->tuner->preparation, search->rules, search->choice_count, best,
                         status);
}

bool tuner_tune(struct tuner *tuner, struct status *status)
{
    struct search search = {.tuner = tuner, .graph = tuner->preparation->graph};
    size_t count = search.choice_count = search.graph->node_ids * CHOICES_PER_NODE;
    struct pick *picks = pool_alloc(&search.pool, 4 * count, sizeof(*picks));
    uint64_t *times = pool_alloc(&search.pool, 3 * count, sizeof(*times));
    bool done = (picks && times) || status_out_of_memory(status);
    if (done) {
        search.rules = picks;
        search.tried = picks + count;
        search.winners = picks + 2 * count;
        search.sorted = picks + 3 * count;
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
