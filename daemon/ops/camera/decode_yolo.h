#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether an input has this many cells, over three or more strides that double from the first.
bool yolo_has_cells(int64_t height, int64_t width, int64_t first_stride, int64_t cells);
