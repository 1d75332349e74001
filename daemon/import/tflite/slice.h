// Translates STRIDED_SLICE, which allows more than the graph's operator does.
#pragma once

#include "daemon/import/tflite/operation.h"

void translate_strided_slice(struct operation *operation);
