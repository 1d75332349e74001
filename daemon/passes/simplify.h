// The passes that need no device. An importer whose format spells everything out, as ONNX does with
// layouts, normalisation and quantization, translates it word for word and then runs these.
//
// Each sees the nodes in order. For a node that it can do better it composes others, and gives the
// tensor that readers are to take in place of the node's output. Otherwise it gives NULL.
#pragma once

#include "daemon/passes/compose.h"

typedef struct tensor *simplification(struct composer *composer, const struct node *node);

// In the order in which they run.
// clang-format off
#define SIMPLIFICATIONS(X) \
    X(sink_transposes) \
    X(merge_repeats) \
    X(fold_scaling) \
    X(absorb_clamp) \
    X(sink_dequantize) \
    X(hoist_quantize) \
    X(integer_products) \
    X(tabulate) \
    X(integer_arithmetic) \
    X(drop_idle_transposes)
// clang-format on

#define DECLARE_SIMPLIFICATION(name) simplification name;
SIMPLIFICATIONS(DECLARE_SIMPLIFICATION)

// It also drops what no output needs. The nodes that write the graph's outputs stay as they are.
void graph_simplify(struct composer *composer);
