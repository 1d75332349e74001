// How the x86 products divide their output among work-items.
#pragma once

#include "daemon/ops/linear/gemm.h"
#include "kernels/abi/x86_gemm.h"

enum { MAX_BLOCK_COLUMNS = 256, BLOCK_SETTINGS = 2 };

// Also sets the product's column_tiles. `most_rows` is a multiple of `tile_rows`.
struct blocks blocks_of(struct gemm *gemm, const struct plan *plan, int tile_rows,
                        int64_t most_rows);
