// Loads and stores of a CHUNK of elements, and of units of 1 to 16 bytes. Buffers start on a
// 16-byte boundary, so an offset shows whether one wide access will do.
#pragma once

#include "kernels/abi/tensor.h"
#include "kernels/primitives.h"

#define EACH(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)

#if X86
#define LOAD_LOOSE(type, pointer) LOAD_VECTOR(global, type##8, pointer)
#define STORE_LOOSE(type, chunk, pointer) STORE_VECTOR(global, type##8, chunk, pointer)
#define CONVERT(type, chunk) CONVERT_VECTOR(type##8, chunk)
#else
#define LOAD_LOOSE(type, pointer) vload8(0, pointer)
#define STORE_LOOSE(type, chunk, pointer) vstore8(chunk, 0, pointer)
#define CONVERT(type, chunk) convert_##type##8(chunk)
#endif

#define LARGER(a, b) ((b) > (a) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) ? (b) : (a))

// Elements past the end of the buffer, which holds `count`, repeat its last.
#define CLAMPED(i) source[min(offset + i, count - 1)]

INLINE int8 load_bytes(global const uchar *source, uint offset, uint count, int flip)
{
    uchar8 bytes;
    if (offset + CHUNK > count)
        bytes = (uchar8)(EACH(CLAMPED));
    else if (offset % CHUNK == 0)
        bytes = *(global const uchar8 *)(source + offset);
    else
        bytes = LOAD_LOOSE(uchar, source + offset);
    return CONVERT(int, bytes) ^ flip;
}

INLINE float8 load_floats(global const float *source, uint offset, uint count)
{
    global const float4 *aligned = (global const float4 *)(source + offset);
    return offset + CHUNK > count ? (float8)(EACH(CLAMPED))
           : offset % 4 != 0      ? LOAD_LOOSE(float, source + offset)
                                  : (float8)(aligned[0], aligned[1]);
}

#define STORE_IF_WANTED(i) (i < wanted ? target[offset + i] = chunk.s##i : 0)

// Stores the first `wanted` elements, or all if that is more than a chunk.
INLINE void store_bytes(global uchar *target, uint offset, int wanted, int8 values, int flip)
{
    uchar8 chunk = CONVERT(uchar, values ^ flip);
    if (wanted < CHUNK)
        EACH(STORE_IF_WANTED);
    else if (offset % CHUNK == 0)
        *(global uchar8 *)(target + offset) = chunk;
    else
        STORE_LOOSE(uchar, chunk, target + offset);
}

INLINE void store_floats(global float *target, uint offset, int wanted, float8 chunk)
{
    if (wanted < CHUNK) {
        EACH(STORE_IF_WANTED);
    } else if (offset % 4 == 0) {
        global float4 *aligned = (global float4 *)(target + offset);
        aligned[0] = chunk.lo;
        aligned[1] = chunk.hi;
    } else {
        STORE_LOOSE(float, chunk, target + offset);
    }
}

// The same for F32 or F16.
INLINE float8 load_reals(global const uchar *buffer, uint offset, uint count, bool is_half)
{
    global const half *source = (global const half *)buffer;
#define CLAMPED_HALF(i) LOAD_HALF(source + SMALLER(offset + i, count - 1))
    return !is_half ? load_floats((global const float *)buffer, offset, count)
           : !CLANG_VECTORS && offset % CHUNK == 0 && offset + CHUNK <= count
               ? vloada_half8(0, source + offset)
               : (float8)(EACH(CLAMPED_HALF));
}

INLINE void store_reals(global uchar *buffer, uint offset, int wanted, float8 chunk, bool is_half)
{
    global half *target = (global half *)buffer;
#define STORE_WANTED_HALF(i) (i < wanted ? STORE_HALF(chunk.s##i, target + offset + i) : (void)0)
    if (!is_half)
        store_floats((global float *)buffer, offset, wanted, chunk);
    else if (!CLANG_VECTORS && offset % CHUNK == 0 && wanted >= CHUNK)
        vstorea_half8_rte(chunk, 0, target + offset);
    else
        EACH(STORE_WANTED_HALF);
}

INLINE int8 look_up_chunk(global const uchar *table, int8 bytes)
{
#define ENTRY(i) table[bytes.s##i]
    return (int8)(EACH(ENTRY));
}

// Unlike clamp, it lets NaN through.
INLINE float8 limit_floats(float8 x, float low, float high)
{
    return x < low ? (float8)low : x > high ? (float8)high : x;
}

#define COPY_UNITS(type)                                                                           \
    for (int i = 0; i < count; i++)                                                                \
        ((global type *)target)[to + i] = ((global const type *)source)[from + i * step];

// Offsets and the source's step count units.
INLINE void copy_units(global uchar *target, int to, global const uchar *source, int from, int step,
                       int count, int unit)
{
#if X86
    // The last vector overlaps the one before it.
    const int last = count * unit - 16;
    if (step == 1 && last >= 0) {
        target += (uint)to * unit;
        source += (uint)from * unit;
#pragma clang loop unroll(disable)
        for (int i = 0; i < last; i += 16)
            STORE_VECTOR(global, uchar16, LOAD_VECTOR(global, uchar16, source + i), target + i);
        STORE_VECTOR(global, uchar16, LOAD_VECTOR(global, uchar16, source + last), target + last);
        return;
    }
#endif
    if (unit == 16) {
        COPY_UNITS(uint4)
    } else if (unit == 8) {
        COPY_UNITS(uint2)
    } else if (unit == 4) {
        COPY_UNITS(uint)
    } else if (unit == 2) {
        COPY_UNITS(ushort)
    } else {
        COPY_UNITS(uchar)
    }
}

INLINE void fill_units(global uchar *target, int to, int count, int unit, uint2 pattern)
{
    if (unit >= 4) {
        for (int i = to * (unit / 4); i < (to + count) * (unit / 4); i++)
            ((global uint *)target)[i] = i & 1 ? pattern.y : pattern.x;
    } else {
        for (int i = to * unit; i < (to + count) * unit; i++)
            target[i] = pattern.x >> (i % 4 * 8);
    }
}
