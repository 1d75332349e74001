// The one table of ONNX's operators.
#pragma once

#include <string.h>

#include "daemon/import/onnx/node.h"

// Gives the node's first output. onnx_give takes any others.
typedef struct value onnx_translation(struct onnx_node *node);

struct onnx_operator {
    const char *name;
    onnx_translation *translate;
    const char *attributes; // with a space between; a node that has any other is refused
    const struct op *op;    // for a translation that serves several
};

static inline bool is_standard_domain(const char *domain)
{
    return !domain || !*domain || !strcmp(domain, "ai.onnx");
}

// NULL, and noted, if the operator or one of the node's attributes is not supported.
const struct onnx_operator *onnx_find_operator(struct onnx_node *node);

static inline bool onnx_is(const struct onnx_node *node, const char *name)
{
    return !strcmp(node->entry->name, name);
}
