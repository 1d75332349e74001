// For kernels in which each row has one work-item in dimension 0, and a team shares its `length`
// elements.
#pragma once

#include "kernels/tensor/chunks.h"
#include "kernels/tensor/fixed_functions.h"
#include "kernels/tensor/teams.h"

#define FOR_EACH_CHUNK(at)                                                                         \
    for (uint at = get_local_id(1) * CHUNK; at < length; at += get_local_size(1) * CHUNK)

#define IS_IN_ROW(at) ((uint8)(0, 1, 2, 3, 4, 5, 6, 7) + (at) < length)

#define FOLD(f, v) f(f(f(v.s0, v.s1), f(v.s2, v.s3)), f(f(v.s4, v.s5), f(v.s6, v.s7)))
#define PLUS(a, b) ((a) + (b))
