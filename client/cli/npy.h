// NumPy's .npy format.
#pragma once

#include "client/cli/array.h"

bool npy_has_magic(const void *bytes, size_t size);
// Gives a little-endian array in C order, of a plain type such as U8. The caller frees it.
bool npy_parse(const void *bytes, size_t size, struct array *array);
// The same without the data.
bool npy_describe(const void *bytes, size_t size, struct array *array);
bool npy_read(const char *path, struct array *array);
bool npy_write(const char *path, const struct array *array);
