// Tensors in the JSON form of requests and answers.
#pragma once

#include <jansson.h>

#include "client/cli/array.h"

// A member of an object. One that is null counts as absent.
json_t *json_member(const json_t *object, const char *key);
// Refuses a member that is not among `keys`, which ends with NULL.
bool json_check_keys(json_t *object, const char *const *keys);
// A number, or one of the strings "NaN", "Infinity" and "-Infinity".
bool json_to_real(const json_t *value, double *real);
// Also takes a real that is whole.
bool json_to_integer(const json_t *value, int64_t *integer);

// A single value counts as a list of one.
size_t json_list_size(const json_t *list);
json_t *json_list_get(json_t *list, size_t index);

// Fails with "WHAT is VALUE; it must be RULE".
bool json_refuse(armcld_error code, const char *what, const json_t *value, const char *rule);

// Reads the type and the shape. `has_shape` tells whether there is one. With `use_file`, a .npy
// file is read too, and supplies the data and whichever of the two is missing.
bool tensor_json_describe(json_t *object, const char *folder, bool use_file, struct array *array,
                          bool *has_shape);
bool tensor_json_read_data(json_t *data, struct array *array);
bool tensor_json_set_quantization(json_t *object, armcld_tensor *tensor);

// Prints the members "dtype" and "shape", and the member "data", on standard output.
void tensor_json_print_type(const struct array *array);
void tensor_json_print_data(const struct array *array);
