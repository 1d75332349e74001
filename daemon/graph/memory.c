#include "daemon/graph/memory.h"

#include "daemon/base/util.h"

struct use {
    struct buffer *buffer;
    bool per_run; // its contents differ between runs, or it is an output
    bool in_setup, in_run;
    bool placed;
    // Times: 0 is before the first dispatch, and dispatch i is at i + 1.
    size_t first, last;
    struct use *above; // the next placed buffer by offset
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

// Takes the lowest gap between the placed buffers that are alive at the same time.
static void place(struct plan *plan, struct use **lowest, struct use *use)
{
    if (use->placed || use->buffer->kind != BUFFER_SCRATCH)
        return;
    int64_t offset = 0, size = (int64_t)use->buffer->size;
    for (const struct use *other = *lowest; other; other = other->above) {
        if (other->last < use->first || use->last < other->first)
            continue;
        if (offset + size <= (int64_t)other->buffer->offset)
            break;
        offset = max64(offset, round_up((int64_t)(other->buffer->offset + other->buffer->size),
                                        (int64_t)plan->device.buffer_alignment));
    }
    if (offset + size > PTRDIFF_MAX) {
        status_set(&plan->status, STATUS_OUT_OF_MEMORY,
                   "the graph's live tensors do not fit in the address space");
        return;
    }
    use->buffer->offset = (size_t)offset;
    use->placed = true;
    plan->arena_bytes = (size_t)max64((int64_t)plan->arena_bytes, offset + size);

    while (*lowest && (*lowest)->buffer->offset < use->buffer->offset)
        lowest = &(*lowest)->above;
    use->above = *lowest;
    *lowest = use;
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
    if (!plan->options.share_memory)
        return;

    struct use *lowest = NULL;
    for (size_t i = 0; i < plan->output_count; i++) {
        place(plan, &lowest, &uses[plan->outputs[i].row_count]);
        place(plan, &lowest, &uses[plan->outputs[i].buffer]);
    }
    plan->output_bytes = plan->arena_bytes;
    qsort(by_size, plan->buffer_count, sizeof(struct use *), larger_first);
    for (size_t i = 0; i < plan->buffer_count; i++)
        place(plan, &lowest, by_size[i]);
}
