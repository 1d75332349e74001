#include "daemon/plan/memory.h"

#include "daemon/base/util.h"

struct use {
    struct buffer *buffer;
    bool per_run; // its contents differ between runs, or it is an output
    bool in_setup, in_run;
    bool placed;
    // Times: 0 is before the first dispatch, and dispatch i is at i + 1.
    size_t first, last;
    struct use *next_tenant; // of the same owner
    struct use *next_owner;
};

// One that touches nothing of a run's can be done once. Returns whether it found more that cannot.
static bool spread_per_run(struct plan *plan, struct use *uses)
{
    bool changed = false;
    for (size_t i = 0; i < plan->dispatch_count; i++) {
        struct dispatch *dispatch = &plan->dispatches[i];
        if (!dispatch->setup)
            continue;
        for (const struct arg *arg = dispatch->args; arg->kind != ARG_END; arg++)
            if (arg->buffer && uses[arg->buffer].per_run)
                dispatch->setup = false;
        if (dispatch->setup)
            continue;
        changed = true;
        for (const struct arg *arg = dispatch->args; arg->kind != ARG_END; arg++)
            if (arg->kind == ARG_WRITE || arg->kind == ARG_UPDATE)
                uses[arg->buffer].per_run = true;
    }
    return changed;
}

static void use_at(struct use *use, size_t time)
{
    if (!use->in_run || time < use->first)
        use->first = time;
    if (time > use->last)
        use->last = time;
    use->in_run = true;
}

static void use_port(struct use *uses, buffer_id id, size_t time)
{
    uses[id].per_run = uses[id].buffer->kind == BUFFER_SCRATCH;
    use_at(&uses[id], time);
}

static void find_uses(struct plan *plan, struct use *uses)
{
    for (size_t i = 0; i < plan->buffer_count; i++)
        uses[i].buffer = &plan->buffers[i];
    for (size_t i = 0; i < plan->input_count; i++)
        use_port(uses, plan->inputs[i].buffer, 0);
    for (size_t i = 0; i < plan->output_count; i++) {
        use_port(uses, plan->outputs[i].buffer, plan->dispatch_count + 1);
        use_port(uses, plan->outputs[i].row_count, plan->dispatch_count + 1);
    }

    for (size_t i = 0; i < plan->dispatch_count; i++)
        plan->dispatches[i].setup = true;
    while (spread_per_run(plan, uses))
        ;

    for (size_t i = 0; i < plan->dispatch_count; i++) {
        for (const struct arg *arg = plan->dispatches[i].args; arg->kind != ARG_END; arg++) {
            if (plan->dispatches[i].setup)
                uses[arg->buffer].in_setup = true;
            else
                use_at(&uses[arg->buffer], i + 1);
        }
    }
}

static enum buffer_kind kind_of(const struct use *use)
{
    if (!use->buffer->size || !(use->in_run || use->in_setup))
        return BUFFER_UNUSED;
    if (use->per_run)
        return BUFFER_SCRATCH;
    return use->in_run ? BUFFER_CONSTANT : BUFFER_SETUP;
}

static bool needs_place(const struct use *use)
{
    return use->buffer->kind == BUFFER_SCRATCH && !use->placed;
}

static void place_output(struct plan *plan, struct use *use)
{
    if (!needs_place(use))
        return;
    int64_t offset = round_up((int64_t)plan->output_bytes, (int64_t)plan->device.buffer_alignment);
    if (offset + (int64_t)use->buffer->size > PTRDIFF_MAX) {
        status_set(&plan->status, STATUS_OUT_OF_MEMORY,
                   "the outputs do not fit in the address space");
        return;
    }
    use->placed = true;
    use->buffer->offset = (size_t)offset;
    plan->output_bytes = use->buffer->offset + use->buffer->size;
}

static bool has_room(const struct use *owner, const struct use *use)
{
    for (const struct use *tenant = owner; tenant; tenant = tenant->next_tenant)
        if (tenant->first <= use->last && use->first <= tenant->last)
            return false;
    return true;
}

// Buffers come largest first and owners are listed smallest first, so the first fit is the best.
static void place(struct plan *plan, struct use **owners, struct use *use)
{
    if (!needs_place(use))
        return;
    struct use *owner = plan->options.share_memory ? *owners : NULL;
    while (owner && !has_room(owner, use))
        owner = owner->next_owner;
    if (owner) {
        use->next_tenant = owner->next_tenant;
        owner->next_tenant = use;
    } else {
        use->next_owner = *owners;
        owner = *owners = use;
    }
    use->buffer->owner = (buffer_id)(owner->buffer - plan->buffers);
}

static int larger_first(const void *left, const void *right)
{
    const struct buffer *a = (*(struct use *const *)left)->buffer,
                        *b = (*(struct use *const *)right)->buffer;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a > b) - (a < b);
}

void plan_lay_out(struct plan *plan)
{
    struct use *uses = plan_alloc(plan, plan->buffer_count, sizeof(struct use));
    struct use **by_size = plan_alloc(plan, plan->buffer_count, sizeof(struct use *));
    if (!uses || !by_size)
        return;
    find_uses(plan, uses);
    for (size_t i = 0; i < plan->buffer_count; i++) {
        plan->buffers[i].kind = kind_of(&uses[i]);
        by_size[i] = &uses[i];
    }
    for (size_t i = 0; plan->options.share_memory && i < plan->output_count; i++) {
        place_output(plan, &uses[plan->outputs[i].row_count]);
        place_output(plan, &uses[plan->outputs[i].buffer]);
    }

    qsort(by_size, plan->buffer_count, sizeof(struct use *), larger_first);
    struct use *owners = NULL;
    for (size_t i = 0; i < plan->buffer_count; i++)
        place(plan, &owners, by_size[i]);
}
