// The geometry of a matrix product, or of a convolution seen as one.
#pragma once

// Strides are in elements.
struct product {
    int rows, columns, depth, padded_columns, padded_depth;
    int a_row_stride, a_batch_stride, output_row_stride, output_batch_stride;
    int column_tiles;
    unsigned fill; // a's zero point in each byte: what lies outside the image, or past the depth
    unsigned flip; // makes a's bytes signed
    int b_zero_point;
    int height, width, channels, output_height, output_width, kernel_width;
    int stride_y, stride_x, dilation_y, dilation_x, top, left;
};
