// The geometry of a depthwise convolution.
#pragma once

#include "kernels/abi/spare.h"

// The image is NHWC.
struct depthwise {
    SPARE_MEMBER;
    int height, width, channels, output_height, output_width, output_channels;
    int kernel_height, kernel_width, stride_y, stride_x, dilation_y, dilation_x, top, left;
    int vectors;         // of output channels
    int strip_rows;      // output rows for an item of the tiled kernel
    unsigned fill, flip; // the input's zero point, and what changes its signedness, in each byte
    int weight_zero_point;
    int is_counted;                     // only so many images are computed and written
    unsigned row_step, output_row_step; // in elements, over dilation_y rows
};
