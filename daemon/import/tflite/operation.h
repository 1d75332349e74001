// An operator of the file, which becomes one node or a short chain of them.
#pragma once

#include <inttypes.h>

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
#define TYPES_REAL (TYPE_BIT(FLOAT32) | TYPE_BIT(UINT8) | TYPE_BIT(INT8))

struct translation {
    const char *name; // in the file
    // If there is one, the leading inputs go to its ports, in their order. The rest are parameters.
    const struct op *op;
    void (*translate)(struct operation *operation);
    enum options_type options;
    unsigned types; // of the first input
    size_t least_inputs, most_inputs;
    size_t outputs; // 0 for any number from 1
};

// The default parameters of the translation's operator, or of another, for the caller to fill in.
void *new_params(struct operation *operation);
void *new_params_of(struct operation *operation, const struct op *op);

// Adds the translation's operator, on the operation's tensors.
void add_node(struct operation *operation, const void *params);
// These add any operator that has one output, and return that. NULL parameters are the defaults.
struct model_tensor *add_step(struct operation *operation, const struct op *op, const void *params,
                              struct model_tensor *input, struct model_tensor *output);
struct model_tensor *add_step_on(struct operation *operation, const struct op *op,
                                 const void *params, struct model_tensor **inputs, size_t count,
                                 struct model_tensor *output);

// A tensor between two steps, with the type and quantization of `model`.
static inline struct model_tensor *like(struct operation *operation,
                                        const struct model_tensor *model)
{
    return intermediate_tensor(operation->importer, model, model);
}

// The same, of a plain type.
struct model_tensor *typed_like(struct operation *operation, const struct model_tensor *model,
                                enum element_type type, enum dtype dtype);

// Gives `output` the input's bytes, in this shape.
struct model_tensor *add_reshape(struct operation *operation, struct model_tensor *input,
                                 struct model_tensor *output, struct shape shape);
struct model_tensor *reshaped(struct operation *operation, struct model_tensor *input,
                              struct shape shape);

// TensorFlow Lite lets operators that copy, compare or average stored values ignore a change of
// scale. A graph does not, so the leading inputs are first relabelled with the first output's.
void adopt_output_encoding(struct operation *operation, size_t inputs);

// Makes a tensor that nothing has written a constant. The data must last as long as the graph.
struct model_tensor *make_constant(struct operation *operation, struct model_tensor *tensor,
                                   struct shape shape, const void *data);

// Refuses the model as the builder would, unless it is refused already. Returns false.
bool refuse_operation(struct operation *operation, enum status_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// False, and noted, if the tensor's type is not among these.
bool require_type(struct operation *operation, const struct model_tensor *tensor, unsigned types);

// With another batch size, refuses an operator that works along the batch axis of its first input.
void require_batch_untouched(struct operation *operation, int64_t axis);
void refuse_batch(struct operation *operation);
