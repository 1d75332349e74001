// A pass is one named rewrite. It sees the nodes in order, and may change the graph up to the node
// that it is given. No pass changes a result: every intermediate is rounded as it was.
#pragma once

#include "daemon/graph/edit.h"
#include "daemon/plan/choice.h"

// False on failure, which is then in the plan's status. The plan says what the device can do.
typedef bool rewrite(struct graph *graph, struct node *node, struct plan *plan);

// In the order in which they run. Chains take no tables, so those go to the convolutions that are
// left, which may then take an add.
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
    X(absorb_add) \
    X(pair_separable) \
    X(extend_separable) \
    X(chain_separable) \
    X(absorb_map) \
    X(absorb_pooling) \
    X(absorb_add) \
    X(pair_moments) \
    X(compose_formulas) \
    X(absorb_filter)
// clang-format on

// NOLINTBEGIN(readability-redundant-declaration): one runs twice
#define DECLARE_PASS(name) rewrite name;
PASSES(DECLARE_PASS)
// NOLINTEND(readability-redundant-declaration)
