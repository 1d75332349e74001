// What an operator is: its ports, a check that needs no device, and a way to its dispatches.
#pragma once

#include "daemon/base/status.h"

enum { MAX_PORTS = 5 };

struct calculation;
struct node;
struct placement;
struct plan;
struct tensor;

struct port {
    const char *role;
    unsigned dtypes; // a set; 0 allows any
    bool optional;
    bool repeats;       // it takes any number of tensors
    bool variable_rows; // an input that may have them; check() passes them on
};

struct op {
    const char *name; // of its field in Node, unless only a pass makes it
    struct port inputs[MAX_PORTS];
    struct port outputs[MAX_PORTS];

    bool is_elementwise; // each output element depends on one of each input, and those broadcast
    // Optional: what an element-wise node computes.
    struct calculation (*calculation)(const struct node *node);
    // Optional: whether these parameters ask for S32 sums, when the request names no outputs.
    bool (*gives_sums)(const void *params);

    // Checks the node and sets each output's shape and, where they vary, its rows. The builder has
    // checked the ports, and afterwards checks the outputs' sizes and stated shapes. Messages name
    // the tensor or parameter, its value and the rule; the builder adds the node's name.
    bool (*check)(struct node *node, struct status *status);

    // The dispatches, which write every byte of the outputs' rows, come from `lower` or else from
    // the best variant of `family`, whose job is the node. With neither, the output is the first
    // input's bytes, unmoved. A node whose outputs are empty is skipped, unless it counts their
    // rows itself.
    void (*lower)(const struct node *node, struct plan *plan);
    const char *family;

    // Optional: whether those dispatches could read or write one of the node's tensors as a view.
    bool (*takes_view)(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan);
};

static inline unsigned port_count(const struct port *ports)
{
    unsigned count = 0;
    while (count < MAX_PORTS && ports[count].role)
        count++;
    return count;
}
