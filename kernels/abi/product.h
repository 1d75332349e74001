// The geometry of a matrix product, or of a convolution seen as one.
#pragma once

#include "kernels/abi/spare.h"

// Strides are in elements.
struct product {
    SPARE_MEMBER;
    int rows, columns, depth, padded_columns, padded_depth;
    int a_row_stride, a_batch_stride, output_row_stride, output_batch_stride;
    int a_start, output_start, residual_start, residual_row_stride; // any may be a view
    int column_tiles, block_rows;
    int log_parts;      // see linear/tile.h
    int skips_unwanted; // see linear/product.h
    unsigned fill; // a's zero point in each byte: what lies outside the image, or past the depth
    unsigned flip; // gives a's bytes the dot product's signedness
    int b_zero_point;
    unsigned b_row_bytes; // of floats, within a panel
    int height, width, channels, output_height, output_width, kernel_height, kernel_width;
    int stride_y, stride_x, dilation_y, dilation_x, top, left;
};
