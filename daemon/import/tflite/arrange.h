// Translates the operators that rearrange elements.
#pragma once

#include "daemon/import/tflite/operation.h"

// Gives `output` the input's bytes, in this shape.
void add_reshape(struct operation *operation, struct model_tensor *input,
                 struct model_tensor *output, struct shape shape);

// TensorFlow Lite lets operators that copy or average stored values ignore a change of scale. A
// graph does not, so the input is first relabelled with the output's.
void adopt_output_encoding(struct operation *operation);

void translate_reshape(struct operation *operation);
void translate_squeeze(struct operation *operation);
void translate_concatenation(struct operation *operation);
void translate_pad(struct operation *operation);
void translate_transpose(struct operation *operation);
