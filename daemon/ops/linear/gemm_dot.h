// The portable integer product, on dot products of four bytes.
#pragma once

#include "daemon/ops/linear/gemm.h"

void gemm_lower_dot(struct gemm gemm, struct tiling most, struct dot dot, struct plan *plan);
