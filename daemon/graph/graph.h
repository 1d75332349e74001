// Tensors, and the nodes that compute them. Each tensor knows its writer and its readers, and each
// node comes after those that it depends on. builder.h adds to a graph and edit.h changes it.
// Graphs share nothing that changes, so any thread may work on one.
#pragma once

#include "daemon/base/unpack.h"
#include "daemon/base/util.h"
#include "daemon/graph/op.h"
#include "daemon/graph/tensor.h"

enum { MAX_GRAPH_PORTS = 1024 };

struct graph_limits {
    int64_t tensor_bytes; // at most INT32_MAX
    int64_t nodes;
    int64_t proposal_candidates;
};

// One reading of a tensor.
struct use {
    struct node *node;
    LIST_ENTRY(use) link;
};

// A node's inputs, or its outputs, lie in the order of the operator's ports. A port that repeats
// has a place for each of its tensors, and one that was left out has a place that holds NULL.
struct node {
    size_t id; // a node that replaces another takes its id
    const char *name;
    const struct op *op;
    const void *params; // the operator's message; its enums are known to be in range
    struct tensor **inputs, **outputs;
    const struct port **input_ports, **output_ports; // of each place
    size_t input_count, output_count;
    const struct graph_limits *limits;
    struct use *uses;   // by input
    bool moves_nothing; // its output is a view of its input
    TAILQ_ENTRY(node) link;
};

struct graph {
    struct message_memory message; // if it came from one: parameters and constants point into it
    struct pool pool;
    struct graph_limits limits;
    TAILQ_HEAD(, tensor) tensors;
    TAILQ_HEAD(node_list, node) nodes;
    size_t tensor_ids, node_ids; // how many were given out
    struct tensor **inputs, **outputs;
    size_t input_count, output_count;
};

// The loop's body may remove or replace the node, or any before it.
#define FOR_EACH_NODE(name, graph)                                                                 \
    for (struct node * (name) = TAILQ_FIRST(&(graph)->nodes), *after_;                             \
         (name) && (after_ = TAILQ_NEXT(name, link), true); (name) = after_)

// These give NULL if memory ran out.
struct graph *graph_new(const struct graph_limits *limits, struct status *status);
// The copy shares names, parameters and constants with the original, which must outlive it.
struct graph *graph_copy(const struct graph *original, struct status *status);
void graph_free(struct graph *graph);

// The graph's outputs count, and so does a pin.
size_t tensor_reader_count(const struct tensor *tensor);

// For the builder and the editor: these keep the ties between tensors and nodes, and check nothing.
struct tensor *graph_link_tensor(struct graph *graph, const struct tensor *description);
struct node *graph_alloc_node(struct graph *graph, size_t input_count, size_t output_count);
// `next` is NULL for the end.
void graph_link_node(struct graph *graph, struct node *node, struct node *next);
void graph_unlink_node(struct graph *graph, struct node *node);
bool graph_link_input(struct graph *graph, struct tensor *tensor);
bool graph_link_output(struct graph *graph, struct tensor *tensor);
