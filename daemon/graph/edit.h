// Changes a graph. Whatever takes the place of a node is checked, and must give its outputs the
// shapes that they had. After a failure the graph is good only for freeing.
#pragma once

#include "daemon/graph/builder.h"

// Its outputs have no writer afterwards: they are left unread, or another node takes them on. The
// node's memory lasts as long as the graph.
void graph_remove_node(struct graph *graph, struct node *node);

// NULL on failure.
struct node *graph_replace_node(struct graph *graph, struct node *old, const struct node_spec *spec,
                                struct status *status);

// Adds a node before `next` that does part of the work of `kin`, and so shares its id.
struct node *graph_insert_helper(struct graph *graph, struct node *next, const struct node *kin,
                                 const struct node_spec *spec, struct status *status);

// Makes the node read another tensor. Its parameters may be changed just before.
bool graph_replace_input(struct graph *graph, struct node *node, size_t place,
                         struct tensor *tensor, struct status *status);
// Makes every node that reads `old` read a tensor of the same type and shape, which must be written
// before them all.
void graph_redirect_readers(struct tensor *old, struct tensor *tensor);

// Removes the nodes and tensors on which no output depends, and numbers the rest anew. The graph's
// inputs stay.
void graph_drop_unused(struct graph *graph);

// The node that writes the tensor, if it has this operator and the tensor has one reader.
struct node *sole_writer(const struct tensor *tensor, const struct op *op);
