// Writes some of an interpreter's nodes back into a .tflite file. The daemon imports that like any
// other, so the delegate knows how options are laid out and nothing of what they mean.
#pragma once

#include "armcld.h"
#include "client/delegate/tflite_abi.h"

// A copy, because the interpreter hands out its nodes only while the delegate is being applied.
struct operation {
    struct tfl_node node;
    int32_t code;
    int version;
    const char *custom_name;
};

// `inputs` and `outputs` are the interpreter's tensor indices; no input is a constant.
struct subgraph {
    struct operation *operations;
    size_t operation_count;
    struct tfl_ints *inputs, *outputs;
};

// `nodes` are indices of the interpreter's nodes. False if there is no memory.
bool subgraph_init(struct subgraph *subgraph, struct tfl_context *context, const int *nodes,
                   size_t count, const struct tfl_ints *inputs, const struct tfl_ints *outputs);
// The same, with the inputs that the nodes lack, and the last one's outputs.
bool subgraph_of_nodes(struct subgraph *subgraph, struct tfl_context *context, const int *nodes,
                       size_t count);
void subgraph_clear(struct subgraph *subgraph);

bool tensor_is_constant(const struct tfl_tensor *tensor);
// Whether the model leaves this size to be set when it runs.
bool tensor_axis_is_open(const struct tfl_tensor *tensor, int axis);

// A size for each input's last open axis and, unless `last_only`, for its other open axes after
// the first, which is the batch. 0 keeps the present sizes.
struct stand_in {
    int size;
    bool last_only;
};

// Only inputs and constants get a shape, since the others' may be stale. NULL if it does not fit
// in memory.
armcld_graph *subgraph_export(const struct subgraph *subgraph, const struct tfl_context *context,
                              struct stand_in stand_in);

// Why the export would not say all there is to know about the operation, or NULL.
const char *operation_obstacle(const struct operation *operation,
                               const struct tfl_context *context);

// Room for `capacity` entries, with none in use. From malloc.
struct tfl_ints *ints_new(size_t capacity);
