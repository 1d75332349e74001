// What steers an operator: its options, and the inputs that must be known when the model is loaded.
// The numbers that name options are the positions of fields in each operator's table.
#pragma once

#include "daemon/import/tflite/operation.h"

Armcld__V1__Activation read_activation(struct operation *operation, unsigned field);
Armcld__V1__PaddingMode read_padding(struct operation *operation);
// [height, width], though the file puts the width first.
int32_t *read_pair(struct operation *operation, unsigned width_field, int fallback);
struct vector read_custom_options(const struct operation *operation);

// These read an input that is a constant, or follows from shapes. False, and noted, if they cannot.
const struct tensor *read_known(struct operation *operation, size_t input);
bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count);
bool read_exactly(struct operation *operation, size_t input, size_t count, int64_t *values);
bool read_real(struct operation *operation, size_t input, double *value);
// No size may be negative.
bool read_shape(struct operation *operation, size_t input, struct shape *shape);

int64_t known_integer(const struct tensor *tensor, int64_t index);

// Counts a negative axis from the end, and refuses one that is the batch's or that `rank` lacks.
// False too if nothing is being built, since shapes are then unknown.
bool resolve_axis(struct operation *operation, int64_t given, int rank, int *axis);
