// The host's side of kernels/detection/greedy_nms.h.
#pragma once

#include "daemon/ops/detection/nms.h"
#include "kernels/abi/greedy_nms.h"

enum { GREEDY_GROUP = 256 };

// A dispatch makes only so many picks, to bound its time on a list of `rows`.
static inline int32_t greedy_picks(int64_t rows)
{
    return (int32_t)max64((1 << 24) / max64(rows, 1), 1);
}
