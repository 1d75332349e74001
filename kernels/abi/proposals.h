// The arguments of generate_proposals.
#pragma once

#include "kernels/abi/encoding.h"

struct candidates {
    struct encoding scores, deltas, anchors, image_info;
    int count, anchor_count, width;
    int cell_stride, channel_stride; // of the scores
    int delta_cell_stride;
    int nnapi;
    float stride_y, stride_x;
    float limit, shrink, min_side;
};

// Sorted runs of entries, one after another. The last may be shorter.
struct runs {
    int length, total;
};

struct nms {
    int candidates, ranked, capacity; // for each image
    int start, size;                  // the window
    int nnapi;
    float threshold;
    // Shares of the sum of two areas. An intersection above the first is surely too close, and one
    // below the second is surely not.
    float close_share, far_share;
};

// A uint4 of the conflict matrix holds one candidate's conflicts with this many others.
#define MATRIX_TILE 128
