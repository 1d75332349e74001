// The host's side of kernels/detection/greedy_nms.h.
#pragma once

#include "daemon/ops/detection/common.h"

enum { GREEDY_GROUP = 256 };

struct greedy {
    struct encoding scores, boxes;
    int32_t score_stride, box_stride;
    int32_t method, nnapi, takes_equal_score;
    float one, score_threshold, iou_threshold, sigma, min_score;
    int32_t first_pick, picks;
};

struct contest {
    int32_t classes, capacity;
    int32_t limit;
    int32_t descending;
};

// A dispatch makes only so many picks, to bound its time on a list of `rows`.
static inline int32_t greedy_picks(int64_t rows)
{
    return (int32_t)max64((1 << 24) / max64(rows, 1), 1);
}
