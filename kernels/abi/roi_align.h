// The arguments of roi_align.
#pragma once

#include "kernels/abi/encoding.h"

struct axis {
    int size, stride; // of the input
    int bins, samples;
    float scale;
};

struct pooling {
    struct encoding input, boxes, output;
    struct axis y, x;
    int images, channels, channel_stride;
    int planar; // NCHW
    int nnapi, aligned;
    int is_counted;
    // A level of a pyramid takes the boxes of these areas. The last one's next_area is NaN.
    int is_first;
    float least_area, next_area;
    int items;
};
