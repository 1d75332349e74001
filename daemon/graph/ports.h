// Ties a node's message to its operator and its tensors.
#pragma once

#include "daemon/graph/graph.h"

size_t port_count(const struct port *ports);

// NULL if the operator is unknown.
const struct op *node_op(const Armcld__V1__Node *message);

// Of a node whose operator is known.
const void *node_params(const Armcld__V1__Node *message);

// Fills in all but the name, and checks roles and types.
bool node_read(struct graph *graph, struct node *node, const Armcld__V1__Node *message,
               struct status *status);

// The port of one of node.inputs.
const struct port *node_input_port(const struct node *node, size_t index);
