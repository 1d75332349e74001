// The arguments of bbox_transform.
#pragma once

#include "kernels/abi/encoding.h"

struct transform {
    struct encoding boxes, deltas, image_info, output;
    int count, classes;
    int images; // negative if nothing is clipped
    int nnapi;
    float weights[4];
    float limit, shrink;
};
