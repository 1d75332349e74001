#include "daemon/worker/executor/shares.h"

#include <math.h>

#include "daemon/base/util.h"

// For each ns that higher priorities use while it waits. That is 7% of the whole, to leave a margin
// above the promised 5%.
static const double EARNING_RATE = 0.075;
// Time that a priority had while the device was free counts against it up to here, so that a higher
// one's short bursts go undisturbed.
static const double MAX_ADVANCE_NS = 10e6;

static uint64_t share_key(uint64_t owner, enum priority priority)
{
    return owner * PRIORITY_COUNT + priority;
}

static void *find_or_add(struct id_map *map, uint64_t key, size_t size)
{
    uint64_t *object = id_map_find(map, key);
    if (object || !(object = calloc(1, size)))
        return object;
    *object = key;
    if (id_map_add(map, object))
        return object;
    free(object);
    return NULL;
}

bool shares_add_run(struct shares *shares, struct run *run, uint32_t uid, uint64_t connection,
                    enum priority priority, double slack_ns)
{
    struct flow *flow = find_or_add(&shares->flows, share_key(connection, priority), sizeof(*flow));
    if (!flow)
        return false;
    if (!flow->user) {
        flow->priority = priority;
        flow->user = find_or_add(&shares->users, share_key(uid, priority), sizeof(*flow->user));
        if (!flow->user)
            return false;
        flow->user->flows++;
    }
    run->flow = flow;
    run->is_high = priority == PRIORITY_HIGH;
    run->next = NULL;
    if (flow->first) {
        flow->last = flow->last->next = run;
        return true;
    }
    struct class *class = &shares->classes[priority];
    flow->first = flow->last = run;
    flow->used_ns = fmax(flow->used_ns, flow->user->flow_clock_ns - slack_ns);
    flow->user->used_ns = fmax(flow->user->used_ns, class->user_clock_ns - slack_ns);
    flow->link = &class->backlog;
    flow->next = class->backlog;
    if (flow->next)
        flow->next->link = &flow->next;
    class->backlog = flow;
    return true;
}

void shares_remove_run(struct run *run)
{
    struct flow *flow = run->flow;
    struct run *before = NULL;
    for (struct run *other = flow->first; other != run; other = other->next)
        before = other;
    *(before ? &before->next : &flow->first) = run->next;
    if (flow->last == run)
        flow->last = before;
    if (flow->first)
        return;
    *flow->link = flow->next;
    if (flow->next)
        flow->next->link = flow->link;
}

void shares_remove_connection(struct shares *shares, uint64_t connection)
{
    for (int priority = 0; priority < PRIORITY_COUNT; priority++) {
        struct flow *flow = id_map_find(&shares->flows, share_key(connection, priority));
        if (!flow || flow->first)
            continue;
        if (flow->user && --flow->user->flows == 0) {
            id_map_remove(&shares->users, flow->user->key);
            free(flow->user);
        }
        id_map_remove(&shares->flows, flow->key);
        free(flow);
    }
}

double flow_lead_ns(const struct flow *a, const struct flow *b)
{
    return a->user == b->user ? a->used_ns - b->used_ns : a->user->used_ns - b->user->used_ns;
}

void shares_advance_clocks(struct shares *shares, const struct flow *flow)
{
    struct class *class = &shares->classes[flow->priority];
    double user_ns = INFINITY, flow_ns = INFINITY;
    for (const struct flow *other = class->backlog; other; other = other->next) {
        user_ns = fmin(user_ns, other->user->used_ns);
        if (other->user == flow->user)
            flow_ns = fmin(flow_ns, other->used_ns);
    }
    class->user_clock_ns = fmax(class->user_clock_ns, user_ns);
    flow->user->flow_clock_ns = fmax(flow->user->flow_clock_ns, flow_ns);
}

void shares_charge(struct shares *shares, struct flow *flow, double ns)
{
    flow->used_ns += ns;
    flow->user->used_ns += ns;
    struct class *own = &shares->classes[flow->priority];
    own->owed_ns = fmax(own->owed_ns - ns, -MAX_ADVANCE_NS);
    for (struct class *lower = own + 1; lower < shares->classes + PRIORITY_COUNT; lower++)
        if (lower->backlog)
            lower->owed_ns += EARNING_RATE * ns;
}
