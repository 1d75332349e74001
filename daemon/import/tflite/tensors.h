// The file's tensors, and the graph's that come of them. Only those that are used are read.
#pragma once

#include "daemon/import/tflite/refusal.h"

struct model_tensor {
    struct table table;
    int type;
    // Its shape is the file's, which for a computed tensor may be a placeholder: see shape_of.
    struct tensor description;
    struct tensor *built;             // NULL until it is in the graph
    const char *obstacle;             // why no operator can use it, such as "variable tensors"
    bool is_computed;                 // a model input, or written by an operator
    struct model_tensor *dequantized; // once a float operator has had it as weights
    bool is_fixed;                    // it is computed from shapes and constants alone
    bool is_batched;                  // it depends on an input whose batch size was changed
};

static inline const struct shape *shape_of(const struct model_tensor *tensor)
{
    return tensor->built ? &tensor->built->shape : &tensor->description.shape;
}

struct model_tensor *import_tensor(struct importer *importer, struct vector indices, size_t index);

// The stored values, dense. NULL if the tensor is not a constant.
const void *constant_data(struct importer *importer, struct model_tensor *tensor);

// Adds it to the graph if need be. NULL if `tensor` is, or if nothing is being built any more.
struct tensor *graph_tensor(struct importer *importer, struct model_tensor *tensor);

// The same constant, which may then be described otherwise.
struct model_tensor *constant_copy(struct importer *importer, const struct model_tensor *tensor);

// For a step on the way to or from `tensor`, with the type and quantization of `encoding`.
struct model_tensor *intermediate_tensor(struct importer *importer,
                                         const struct model_tensor *tensor,
                                         const struct model_tensor *encoding);
