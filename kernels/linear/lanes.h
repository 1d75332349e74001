// A vector of LANES (4, 8, or on AVX-512, 16) neighbouring channels. `valid` is how many of
// them exist, or more.
#pragma once

#include "kernels/primitives.h"

typedef JOIN(int, LANES) int_lanes;
typedef JOIN(uchar, LANES) byte_lanes;

#if LANES == 4
#define EACH_LANE(F) F(0), F(1), F(2), F(3)
#elif LANES == 8
#define EACH_LANE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#else
#define EACH_LANE(F)                                                                               \
    F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), \
        F(15)
#endif

#if CLANG_VECTORS
#define LOAD_LANES(space, element, pointer) LOAD_VECTOR(space, JOIN(element, LANES), pointer)
#define LANE_OF(vector, i) (vector)[i]
#define STORE_LANES(space, element, value, pointer)                                                \
    STORE_VECTOR(space, JOIN(element, LANES), value, pointer)
#define CONVERT_LANES(type, value) CONVERT_VECTOR(JOIN(type, LANES), value)
#else
#define LOAD_LANES(space, element, pointer) JOIN(vload, LANES)(0, pointer)
#define LANE_OF(vector, i) (vector).s##i
#define STORE_LANES(space, element, value, pointer) JOIN(vstore, LANES)(value, 0, pointer)
#define CONVERT_LANES(type, value) JOIN(JOIN(convert_, type), LANES)(value)
#endif

#if !REAL
// With ALIGNED, the host promises that every vector is whole and aligned.
INLINE byte_lanes load_bytes(const __global uchar *from, int valid)
{
#if ALIGNED && LANES == 4
    return as_uchar4(*(const __global uint *)from);
#elif ALIGNED
    return as_uchar8(*(const __global uint2 *)from);
#elif PTX && LANES == 4
    return as_uchar4(load_unaligned(from, valid, 0));
#elif PTX
    return as_uchar8(
        (uint2)(load_unaligned(from, valid, 0), load_unaligned(from + 4, valid - 4, 0)));
#else
    if (valid >= LANES)
        return LOAD_LANES(__global, uchar, from);
#if LANES == 16
    return as_uchar16(load_first_bytes((size_t)from, valid).s0123);
#else
#define BYTE_OR_LAST(i) from[min(i, valid - 1)]
    return (byte_lanes)(EACH_LANE(BYTE_OR_LAST));
#endif
#endif
}

// Stores the low byte of each lane.
INLINE void store_bytes(int_lanes value, __global uchar *to, int valid)
{
#if ALIGNED && LANES == 4
    *(__global uint *)to = low_bytes(value);
#elif ALIGNED
    *(__global uint2 *)to = (uint2)(low_bytes(value.lo), low_bytes(value.hi));
#elif PTX
    // A branch for whole vectors would gain nothing: they too go by the byte.
    int each[LANES];
    STORE_LANES(__private, int, value, each);
    UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < valid)
            to[i] = (uchar)each[i];
#else
    byte_lanes bytes = CONVERT_LANES(uchar, value);
    if (valid >= LANES) {
        STORE_LANES(__global, uchar, bytes, to);
        return;
    }
#if LANES == 16
    __builtin_ia32_storedquqi128_mask((void *)(size_t)to, as_char16(bytes), (1 << valid) - 1);
#else
#define STORE_BYTE(i) (i < valid ? (void)(to[i] = bytes.s##i) : (void)0)
    EACH_LANE(STORE_BYTE);
#endif
#endif
}

INLINE int_lanes clamp_lanes(int_lanes value, int low, int high)
{
#if CLANG_VECTORS
    value = value < low ? (int_lanes)low : value;
    return value > high ? (int_lanes)high : value;
#else
    return min(max(value, (int_lanes)low), (int_lanes)high);
#endif
}
#endif
