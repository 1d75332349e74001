// What the table of operators says of one.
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

static inline bool onnx_is(const struct onnx_node *node, const char *name)
{
    return !strcmp(node->entry->name, name);
}
