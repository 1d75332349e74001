// Adds to a graph, and checks each part as it comes. A node's operator works out the shapes of its
// outputs at once, so whoever builds a graph always sees real shapes. After a failure the graph is
// good only for freeing.
#pragma once

#include "daemon/graph/graph.h"

// A tensor for a port. A NULL one is left out.
struct binding {
    const char *role;
    struct tensor *tensor;
};

struct bindings {
    const struct binding *items;
    size_t count;
};

#define BINDINGS(...)                                                                              \
    ((struct bindings){(struct binding[]){__VA_ARGS__},                                            \
                       COUNT_OF(((struct binding[]){__VA_ARGS__}))})

// The name and the parameters must last as long as the graph.
struct node_spec {
    const char *name;
    const struct op *op;
    const void *params;
    struct bindings inputs, outputs;
};

// The description gives a name, a type and any quantization; for a constant or an input also a
// stated shape; and for a constant its data. What it points to must last. NULL on failure.
struct tensor *graph_add_tensor(struct graph *graph, const struct tensor *description,
                                struct status *status);
bool graph_add_input(struct graph *graph, struct tensor *tensor, struct status *status);
bool graph_add_output(struct graph *graph, struct tensor *tensor, struct status *status);

// Every input must have its source already. These give NULL on failure.
struct node *graph_add_node(struct graph *graph, const struct node_spec *spec,
                            struct status *status);
// The same before `next`, or at the end if that is NULL.
struct node *graph_insert_node(struct graph *graph, struct node *next, const struct node_spec *spec,
                               struct status *status);

// The checks that need the whole graph.
bool graph_finish(const struct graph *graph, struct status *status);

// Checks a node, and gives its outputs their shapes.
bool node_check(struct node *node, struct status *status);

// Puts a node's name in front of the message, and returns false. `op` may be NULL.
bool blame_node(const char *name, const struct op *op, struct status *status);
