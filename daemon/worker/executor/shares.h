// Who goes next. Each priority divides device time evenly between users, and each user's part
// between its connections; a lower priority earns a small share from the time that higher ones use.
// This is only arithmetic: it knows neither OpenCL nor the clock.
#pragma once

#include "daemon/base/id_map.h"
#include "daemon/worker/executor/run.h"

struct user_share {
    uint64_t key;
    unsigned flows;
    double used_ns;
    double flow_clock_ns; // how far its flows have come
};

// A connection's runs of one priority, oldest first.
struct flow {
    uint64_t key;
    enum priority priority;
    struct user_share *user;
    double used_ns;
    struct run *first, *last;
    unsigned slices;           // in flight
    struct flow *next, **link; // among the flows that have runs
};

struct shares {
    struct id_map flows, users;
    struct class
    {
        struct flow *backlog;
        double user_clock_ns;
        double owed_ns; // above 0, it goes before higher priorities
    } classes[PRIORITY_COUNT];
};

// False if memory ran out. A flow that was idle gets at most `slack_ns` of credit for it.
bool shares_add_run(struct shares *shares, struct run *run, uint32_t uid, uint64_t connection,
                    enum priority priority, double slack_ns);
void shares_remove_run(struct run *run);
void shares_remove_connection(struct shares *shares, uint64_t connection);

// How much more device time `a` has had than `b`, of the same priority, where they compete.
double flow_lead_ns(const struct flow *a, const struct flow *b);

// Moves the clocks up to whoever is furthest behind.
void shares_advance_clocks(struct shares *shares, const struct flow *flow);
// A negative time corrects an estimate.
void shares_charge(struct shares *shares, struct flow *flow, double ns);
