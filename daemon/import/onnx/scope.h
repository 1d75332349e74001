// The names of a graph or of a subgraph, and the translation of the nodes that give them values.
#pragma once

#include "daemon/import/onnx/node.h"

struct name {
    const char *text;
    enum { NAME_AWAITED, NAME_READY, NAME_LOST } state; // lost with a node that cannot run
    struct value value;
    const Onnx__TensorProto *initializer;
    size_t writer; // counted from 1
};

struct scope {
    struct scope *outer, *earlier;
    const Onnx__GraphProto *graph;
    void *names; // a tree
};

// With the graph's initializers. The node's own scope becomes the outer one.
struct scope *scope_open(struct onnx_node *node, const Onnx__GraphProto *graph);
// In this scope alone. NULL if there is none.
struct name *scope_find(const struct scope *scope, const char *text);
struct name *scope_add(struct onnx_node *node, struct scope *scope, const char *text);
// From the scope or an outer one. False if it is lost.
bool scope_read(struct onnx_node *node, const struct scope *scope, const char *text,
                struct value *value);
void scopes_free(struct onnx_import *import);

// Translates every node, each after those that it reads from. With `only_looks`, it only notes
// those that cannot run.
void scope_translate(struct onnx_node *outer, struct scope *scope, bool only_looks);
