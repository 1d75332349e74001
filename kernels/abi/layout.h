// The squares that a work-group transposes in local memory.
#pragma once

#define TRANSPOSE_TILE 32
#define TRANSPOSE_ROWS 16 // for each item
