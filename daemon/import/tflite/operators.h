// The supported operators.
#pragma once

#include "daemon/import/tflite/operation.h"

// NULL if there is none.
const struct translation *find_translation(const char *name, bool is_custom);
