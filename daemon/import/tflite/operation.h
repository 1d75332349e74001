// An operator of the file, which becomes one node or a short chain of them.
#pragma once

#include "daemon/import/tflite/tensors.h"
#include "daemon/ops/registry.h"
#include "proto/fields.h"

struct operation {
    struct importer *importer;
    const struct translation *translation;
    struct table table, options;
    char *name;
    struct model_tensor **inputs, **outputs; // an omitted input is NULL
    size_t input_count, output_count;
};

#define TYPE_BIT(name) (1U << TYPE_##name)

struct translation {
    const char *name; // in the file
    // The leading inputs go to its ports, in their order. The rest are parameters.
    const struct op *op;
    void (*translate)(struct operation *operation);
    enum options_type options;
    unsigned types; // of the first input
    size_t least_inputs, most_inputs;
    bool is_custom;
};

// The default parameters of the translation's operator, or of another, for the caller to fill in.
void *new_params(struct operation *operation);
void *new_params_of(struct operation *operation, const struct op *op);

// Adds the translation's operator, on the operation's tensors.
void add_node(struct operation *operation, const void *params);
// Adds any operator that has one input and one output.
void add_step(struct operation *operation, const struct op *op, const void *params,
              struct model_tensor *input, struct model_tensor *output);

// An input that holds constant integers. False, and noted, if it does not.
bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count);

// With another batch size, refuses an operator that works along the batch axis.
void require_batch_untouched(struct operation *operation, int64_t axis);
void refuse_batch(struct operation *operation);
