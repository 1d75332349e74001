#include "daemon/plan/choice.h"

static bool is_preferred(const struct plan *plan, variant_id id)
{
    return plan->options.preferred && plan->options.preferred[id];
}

static const char *fault_of(const struct plan *plan, variant_id id)
{
    return plan->options.faults ? plan->options.faults[id] : NULL;
}

static bool fits(const struct plan *plan, variant_id id, const char *family, const void *job)
{
    const struct variant *variant = plan->table.records[id];
    return variant_is_of(variant, family) && variant_runs_on(variant, &plan->device) &&
           (!variant->fits || variant->fits(job, plan));
}

static bool pays(const struct plan *plan, variant_id id, const void *job)
{
    const struct variant *variant = plan->table.records[id];
    return !variant->pays || variant->pays(job, plan);
}

static const struct pick *tuned_pick(const struct plan *plan)
{
    return tuning_find(&plan->options.tuning, plan->layer + plan->choice % CHOICES_PER_NODE);
}

static int64_t score(const struct plan *plan, variant_id id, const void *job)
{
    const struct pick *tuned = tuned_pick(plan);
    const bool is_wanted = is_preferred(plan, id) || (tuned && tuned->variant == id);
    return ((int64_t)(2 * is_wanted + pays(plan, id, job)) << 32) + plan->table.records[id]->rank;
}

// `disabled` is a variant that would have fitted, or 0.
static void refuse(struct plan *plan, const char *family, variant_id disabled)
{
    if (disabled)
        status_set(&plan->status, STATUS_UNSUPPORTED,
                   "this device can use no kernel variant for it, not even %s, which failed its "
                   "known-answer test: %s",
                   plan->table.records[disabled]->name, fault_of(plan, disabled));
    else
        status_set(&plan->status, STATUS_UNSUPPORTED,
                   "this device can use no kernel variant of the family %s", family);
}

static void note_use(struct plan *plan, variant_id id)
{
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i] == id)
            return;
    plan->variants[plan->variant_count++] = id;
}

void plan_choose(struct plan *plan, const char *family, const void *job)
{
    if (plan->status.code)
        return;
    variant_id best = 0, disabled = 0;
    unsigned usable = 0;
    for (variant_id id = 1; id < plan->table.end; id++) {
        if (!fits(plan, id, family, job))
            continue;
        if (fault_of(plan, id))
            disabled = id;
        else if (!usable++ || score(plan, id, job) > score(plan, best, job))
            best = id;
    }
    if (!best) {
        refuse(plan, family, disabled);
        return;
    }
    note_use(plan, best);
    const struct pick *tuned = tuned_pick(plan);
    const bool is_tuned =
        tuned && tuned->variant == best && tuned->setting <= plan->table.records[best]->settings;
    const struct pick pick = {plan->layer + plan->choice % CHOICES_PER_NODE, best,
                              is_tuned ? tuned->setting : 0};
    plan->is_tuned |= is_tuned;
    if (usable > 1 || plan->table.records[best]->settings)
        plan->choices[plan->choice] = pick;
    const variant_id outer = plan->variant;
    const uint32_t outer_setting = plan->setting;
    plan->variant = best;
    plan->setting = pick.setting;
    plan->table.records[best]->lower(job, plan);
    plan->variant = outer;
    plan->setting = outer_setting;
}

void plan_assist(struct plan *plan, const char *family, const void *job)
{
    plan->choice++;
    plan_choose(plan, family, job);
    plan->choice--;
}

bool plan_may_merge(const struct plan *plan, const char *family, const void *job)
{
    bool any_preferred = false;
    for (variant_id id = 1; id < plan->table.end; id++)
        any_preferred |= is_preferred(plan, id);
    for (variant_id id = 1; id < plan->table.end && !plan->options.tuning.separate_layers; id++)
        if (!fault_of(plan, id) && (!any_preferred || is_preferred(plan, id)) &&
            fits(plan, id, family, job) && pays(plan, id, job))
            return true;
    return false;
}
