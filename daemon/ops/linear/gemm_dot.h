// The portable integer product, on dot products of four bytes.
#pragma once

#include "daemon/ops/linear/gemm.h"

struct dot_tile {
    int rows, quads;        // of outputs for a work-item; a quad is four columns
    int group_rows;         // the most work-items down a work-group
    bool splits_depth;      // those then share one row
    const char *dot_option; // NULL for the device's best
};

void gemm_lower_dot(struct gemm gemm, struct dot_tile tile, struct plan *plan);
