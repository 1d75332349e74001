// Recognises the files that people hand over in place of a .tflite model.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Completes "the file is ...", or is NULL.
const char *describe_other_format(const uint8_t *file, size_t size);

bool tflite_has_identifier(const uint8_t *file, size_t size);
