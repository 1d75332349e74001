// Reads numbers from a FlexBuffers map, the form in which custom operators keep their options.
#pragma once

#include "daemon/import/tflite/flatbuffer.h"

// An integer, real or Boolean value. A missing key gives `fallback`, or fails if that is NaN.
double flexbuffer_number(struct vector map, const char *key, double fallback);
