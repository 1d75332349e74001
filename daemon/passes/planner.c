#include "daemon/passes/planner.h"

#include "daemon/passes/halve.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/views.h"
#include "daemon/plan/lower.h"
#include "daemon/targets/features.h"
#include "daemon/targets/table.h"

#define ADDRESS(name) name,
static rewrite *const early_passes[] = {PASSES(ADDRESS) NULL};
static rewrite *const late_passes[] = {LATE_PASSES(ADDRESS) NULL};

static bool check_preferred_variants(struct plan *plan)
{
    // Not their work-group sizes: the worker may be planning again with a lower one.
    for (variant_id id = 1; plan->options.preferred && id < VARIANT_END; id++)
        if (plan->options.preferred[id] && (variants[id]->features & ~plan->device.features))
            return status_fail(&plan->status, STATUS_UNSUPPORTED,
                               "this device has no kernel variant '%s'; status lists those it has",
                               variants[id]->name);
    return true;
}

static bool fuse(rewrite *const *passes, struct graph *graph, struct plan *plan)
{
    for (; plan->options.fuse && *passes; passes++)
        FOR_EACH_NODE (node, graph)
            if (!(*passes)(graph, node, plan))
                return false;
    return true;
}

static bool run_passes(struct graph *graph, struct plan *plan)
{
    if (!fuse(early_passes, graph, plan) ||
        (plan->options.in_half && !halve_floats(graph, &plan->status)) ||
        !fuse(late_passes, graph, plan))
        return false;
    if (plan->options.fuse)
        make_views(graph, plan);
    return true;
}

struct plan *graph_plan(const struct graph *graph, const struct device_info *device,
                        const struct plan_options *options, struct status *status)
{
    struct plan *plan = plan_new(device, dialect_of(device),
                                 (struct variant_table){variants, VARIANT_END}, options);
    if (!plan) {
        status_out_of_memory(status);
        return NULL;
    }
    struct graph *copy = graph_copy(graph, &plan->status);
    const bool planned =
        copy && check_preferred_variants(plan) && run_passes(copy, plan) && plan_lower(plan, copy);
    graph_free(copy);
    if (planned)
        return plan;
    *status = plan->status;
    plan_free(plan);
    return NULL;
}
