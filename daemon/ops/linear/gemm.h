// A matrix product, or a convolution seen as one: the job of the family "gemm", and what its
// variants share.
#pragma once

#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"
#include "kernels/abi/product.h"

struct gemm {
    const struct linear *linear;
    buffer_id input, output;
    int64_t input_bytes;
    struct product product;
    bool gather;              // rows are patches, not plain runs of memory
    struct stage_setup stage; // of an integer product; gemm_lower sets it
};

// Plain rows, `rows` for each batch of the weights. The geometry is that of a column of pixels.
struct gemm gemm_of(const struct linear *linear, int64_t rows);

void gemm_lower(struct gemm gemm, struct plan *plan);

// For a variant's `fits`.
bool gemm_is_integer(const void *job, const struct plan *plan);

// The widest aligned load that never straddles two pixels.
int gemm_granule(const struct gemm *gemm);
// How many tiles of this size each compute unit would get.
int64_t gemm_tiles_per_unit(const struct gemm *gemm, const struct plan *plan, int rows,
                            int columns);

// When each row is read many times, one copy into whole vectors costs less than narrow loads. The
// second makes that copy if the first says so.
bool gemm_pads_rows(const struct gemm *gemm);
void gemm_pad_rows(struct gemm *gemm, struct plan *plan);

// Packs B and dispatches. Every integer kernel takes the same arguments; `extra` may be one more.
void gemm_launch(struct gemm *gemm, struct plan *plan, struct weight_layout layout,
                 struct dispatch dispatch, struct arg extra);
