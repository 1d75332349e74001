// Softmax and arg max. Each row has one work-item in dimension 0, and a team shares its elements.
#include "kernels/fixed_point.h"
#include "kernels/tensor/chunks.h"
#include "kernels/tensor/teams.h"

#define FOR_EACH_CHUNK(at)                                                                         \
    for (uint at = get_local_id(1) * CHUNK; at < length; at += get_local_size(1) * CHUNK)

#define IS_IN_ROW(at) ((uint8)(0, 1, 2, 3, 4, 5, 6, 7) + (at) < length)

#define FOLD(f, v) f(f(f(v.s0, v.s1), f(v.s2, v.s3)), f(f(v.s4, v.s5), f(v.s6, v.s7)))
#define PLUS(a, b) ((a) + (b))

// 1 / (1 + x), both with 31 fraction bits, by three Newton steps that keep 29.
static int reciprocal_of_one_plus(int x)
{
    int half_denominator = (int)(((uint)x + 0x80000000U) >> 1);
    int estimate = 1515870810 + multiply_high(half_denominator, -1010580540); // 48/17, -32/17
    for (int step = 0; step < 3; step++) {
        int error = (1 << 29) - multiply_high(half_denominator, estimate);
        estimate += multiply_high(estimate, error) * 4;
    }
    return add_sat(estimate, estimate);
}

#define EXPONENTIAL(i) table[below.s##i]
#define SHARE(i) shift_right_rounding(multiply_high(table[below.s##i], reciprocal), shift)

// table[d] is the exponential, with 31 fraction bits, of an input that is d below the row's
// largest.
kernel void softmax_bytes(global const uchar *input, global const int *table, global uchar *output,
                          int rows, int depth, int flip)
{
    local uint shared[MAX_TEAM];
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint start = get_global_id(0) * depth;
    uint count = rows * depth;

    int8 peaks = 0;
    FOR_EACH_CHUNK (at)
        peaks = max(peaks, load_bytes(input, start + at, count, flip) & IS_IN_ROW(at));
    uint peak = FOLD(max, peaks);
    REDUCE_IN_TEAM(uint, shared, peak, max(peak, other));

    uint sum = 0; // with 19 fraction bits
    FOR_EACH_CHUNK (at) {
        int8 below = ((int)peak - load_bytes(input, start + at, count, flip)) & 255;
        uint8 terms = (as_uint8((int8)(EACH(EXPONENTIAL)) & IS_IN_ROW(at)) + (1U << 11)) >> 12;
        sum = add_sat(sum, FOLD(PLUS, terms));
    }
    REDUCE_IN_TEAM(uint, shared, sum, add_sat(sum, other));

    // From a sum of 512 on, every share rounds to 0.
    int leading = clz(sum | 1);
    int shift = min(12 - leading + 23, 31);
    int reciprocal = leading < 4 ? 0 : reciprocal_of_one_plus((sum << leading) - 0x80000000U);
    FOR_EACH_CHUNK (at) {
        int8 below = ((int)peak - load_bytes(input, start + at, count, flip)) & 255;
        store_bytes(output, start + at, length - at, min((int8)(EACH(SHARE)), (int8)255), flip);
    }
}

kernel void softmax_floats(global const float *input, global float *output, int rows, int depth,
                           float beta)
{
    local float shared[MAX_TEAM];
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint start = get_global_id(0) * depth;
    uint count = rows * depth;

    float8 peaks = -INFINITY;
    FOR_EACH_CHUNK (at)
        peaks = fmax(peaks, select(peaks, load_floats(input, start + at, count), IS_IN_ROW(at)));
    float peak = FOLD(fmax, peaks);
    REDUCE_IN_TEAM(float, shared, peak, fmax(peak, other));

    float8 sums = 0;
    FOR_EACH_CHUNK (at) {
        float8 terms = exp((load_floats(input, start + at, count) - peak) * beta);
        sums += select((float8)0, terms, IS_IN_ROW(at));
    }
    float sum = FOLD(PLUS, sums);
    REDUCE_IN_TEAM(float, shared, sum, sum + other);

    FOR_EACH_CHUNK (at) {
        float8 terms = exp((load_floats(input, start + at, count) - peak) * beta);
        store_floats(output, start + at, length - at, terms / sum);
    }
}

// An integer that orders as the float does. NaN is lowest, and the zeros are equal.
static uint float_order(uint bits)
{
    uint magnitude = bits & 0x7fffffffU;
    return magnitude > 0x7f800000U ? 0 : 0x80000000U + (bits >> 31 ? -magnitude : magnitude);
}

// The input is [rows / inner, depth, inner]. `flip` is negative for floats.
kernel void arg_max(global const uchar *input, global uint *output, int rows, int depth, int inner,
                    int flip, int is_wide)
{
    local ulong shared[MAX_TEAM];
    uint row = get_global_id(0);
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint outer = inner > 1 ? row / inner : row;
    uint start = outer * depth * inner + (row - outer * inner);

    // The value is above the inverted index, so that ties go to the lower one.
    ulong best = 0;
    if (flip >= 0 && inner == 1) {
        FOR_EACH_CHUNK (at) {
            int8 keys = load_bytes(input, start + at, rows * depth, flip) * CHUNK +
                        (int8)(7, 6, 5, 4, 3, 2, 1, 0);
            keys &= IS_IN_ROW(at);
            int4 four = LARGER(keys.lo, keys.hi);
            int2 two = LARGER(four.lo, four.hi);
            uint key = LARGER(two.x, two.y);
            best = max(best, (ulong)(key / CHUNK) << 32 | ~(at + CHUNK - 1 - key % CHUNK));
        }
    } else {
        for (uint i = get_local_id(1); i < length; i += get_local_size(1)) {
            uint at = start + i * inner;
            uint value =
                flip < 0 ? float_order(((global const uint *)input)[at]) : input[at] ^ flip;
            best = max(best, (ulong)value << 32 | ~i);
        }
    }
    REDUCE_IN_TEAM(ulong, shared, best, max(best, other));
    if (get_local_id(1) > 0 || !length)
        return;
    if (is_wide)
        ((global ulong *)output)[row] = ~(uint)best;
    else
        output[row] = ~(uint)best;
}
