// Lowers a matrix product, or a convolution seen as one, to the kernel that suits the device.
#pragma once

#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"

// As in kernels/linear/product.h.
struct product {
    int32_t rows, columns, depth, padded_columns, padded_depth;
    int32_t a_row_stride, a_batch_stride, output_row_stride, output_batch_stride;
    int32_t column_tiles;
    uint32_t fill, flip;
    int32_t b_zero_point;
    int32_t height, width, channels, output_height, output_width, kernel_width;
    int32_t stride_y, stride_x, dilation_y, dilation_x, top, left;
};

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
