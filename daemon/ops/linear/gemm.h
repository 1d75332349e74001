// Lowers a matrix product, or a convolution seen as one, to the kernel that suits the device.
#pragma once

#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"
#include "kernels/abi/product.h"

struct gemm {
    const struct linear *linear;
    buffer_id input, output;
    int64_t input_bytes;
    struct product product;
    bool gather; // rows are patches, not plain runs of memory
};

// Plain rows, `rows` for each batch of the weights. The geometry is that of a column of pixels.
struct gemm gemm_of(const struct linear *linear, int64_t rows);

void gemm_lower(struct gemm gemm, struct plan *plan);

// Up to NULL.
extern const struct variant *const gemm_variants[];
