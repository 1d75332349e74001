// A pass is one named rewrite. It sees the nodes in order, and may change the graph up to the node
// that it is given. No pass changes a result: every intermediate is rounded as it was.
#pragma once

#include "daemon/graph/edit.h"
#include "daemon/plan/choice.h"

// False on failure, which is then in the plan's status. The plan says what the device can do.
typedef bool rewrite(struct graph *graph, struct node *node, struct plan *plan);

// In the order in which they run.
// clang-format off
#define PASSES(X) \
    X(absorb_blocks) \
    X(absorb_pad) \
    X(rejoin_slices) \
    X(absorb_signedness) \
    X(absorb_rectifier) \
    X(absorb_activation) \
    X(absorb_epilogue) \
    X(hoist_map) \
    X(compose_maps) \
    X(absorb_map) \
    X(absorb_add) \
    X(absorb_sum_map) \
    X(pair_moments) \
    X(compose_formulas) \
    X(absorb_filter)

// These follow once every tensor has its precision.
#define LATE_PASSES(X) \
    X(absorb_pooling) \
    X(pair_separable) \
    X(extend_separable) \
    X(chain_separable)
// clang-format on

#define DECLARE_PASS(name) rewrite name;
PASSES(DECLARE_PASS)
LATE_PASSES(DECLARE_PASS)
