// What an operator is: its ports, a check that needs no device, and a lowering to dispatches.
#pragma once

#include "daemon/base/util.h"
#include "daemon/plan/plan.h"
#include "proto/armcld.pb-c.h"

enum { MAX_PORTS = 4 };

struct graph_limits {
    int64_t tensor_bytes; // at most INT32_MAX
    int64_t nodes;
    int64_t proposal_candidates;
};

struct node {
    const char *name;
    const struct op *op;
    const void *params; // the operator's message; its enums are known to be in range
    // In the order of op.inputs and op.outputs. An optional one that was left out is NULL.
    struct tensor **inputs;
    size_t input_count;
    struct tensor *outputs[MAX_PORTS];
    const struct graph_limits *limits;
    // Set by fusion: the add that this node applies to its result before it stores it.
    const struct node *sum;
    // Set by fusion: nodes that this one computes too, before and after its own work.
    const struct node *source, *follower;
    // Set by fusion: a fused node that this one computes before all that.
    const struct node *previous;
};

struct port {
    const char *role;
    unsigned dtypes; // a set; 0 allows any
    bool optional;
    bool repeats;       // only an operator's sole input
    bool variable_rows; // an input that may have them; check() passes them on
};

struct op {
    const char *name; // of its field in Node
    struct port inputs[MAX_PORTS];
    struct port outputs[MAX_PORTS];
    const struct variant *const *variants; // up to NULL, or NULL

    // Optional: whether these parameters ask for S32 sums, when the request names no outputs.
    bool (*gives_sums)(const void *params);

    // Checks the node and sets each output's shape and, where they vary, its rows. The graph has
    // checked the ports, and afterwards checks the outputs' sizes and claimed shapes. Messages name
    // the tensor or parameter, its value and the rule; the graph adds the node's name.
    bool (*check)(struct node *node, struct status *status);

    // Appends dispatches that write every byte of the outputs. It is not called if all outputs are
    // empty, unless the node counts their rows itself. NULL if the output is the first input's
    // bytes, unmoved.
    void (*lower)(const struct node *node, struct plan *plan);
};

const struct op *op_find(const char *name);

// The variants of all operators, each once; NULL past the last.
const struct variant *op_variant_at(size_t index);
const struct variant *op_variant_find(const char *name);
