// Tensor data in the client's memory, and its elements as numbers.
#pragma once

#include "client/cli/problem.h"

// Above the daemon's limit, so that it is the daemon that names the rule.
enum { ARRAY_MAX_RANK = 32 };

struct array {
    armcld_dtype dtype;
    size_t rank;
    int64_t dims[ARRAY_MAX_RANK];
    void *data;
};

// Borrows the tensor's data, if it has any.
struct array array_of_tensor(const armcld_tensor *tensor);
// False if a dimension is negative or the array would not be under 2 GiB.
bool array_check_size(const struct array *array);
// These three need an array that has passed that check.
size_t array_elements(const struct array *array);
size_t array_bytes(const struct array *array);
void array_allocate(struct array *array);
void array_free(struct array *array);

// The inputs of a graph, in its order.
struct arrays {
    struct array *items;
    size_t count;
};
void arrays_free(struct arrays *arrays);

bool array_same_shape(const struct array *a, const struct array *b);
// Such as "[1,224,224,3]".
struct shape_text {
    char text[ARRAY_MAX_RANK * 21 + 3];
};
struct shape_text shape_text(const struct array *array);

// NumPy's letter for the storage: 'f', 'i', 'u' or 'b'.
char dtype_kind(armcld_dtype dtype);
bool dtype_same_storage(armcld_dtype a, armcld_dtype b);
// Such as "uint8".
struct storage_text {
    char text[16];
};
struct storage_text storage_text(armcld_dtype dtype);
void dtype_range(armcld_dtype dtype, int64_t *min, int64_t *max);

double array_get(const struct array *array, size_t index);
int64_t array_get_integer(const struct array *array, size_t index);
// Rounds to nearest. An integer type saturates.
void array_set(struct array *array, size_t index, double value);
void array_set_integer(struct array *array, size_t index, int64_t value);

// Seeded. 8- and 16-bit integers take any value, wider ones small values, floats -1 to 1.
void array_randomize(struct array *array);
