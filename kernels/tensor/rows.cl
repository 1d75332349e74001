// Softmax, its logarithm, and arg max.
#include "kernels/tensor/rows.h"
#include "kernels/tensor/storage.h"

#define EXPONENTIAL(i) table[below.s##i]
#define SHARE(i) shift_right_rounding(multiply_high(table[below.s##i], reciprocal), shift)

#define LOGARITHM(i) 255 + shift_right_rounding(sub_sat(table[256 + below.s##i], log_sum), 22)

// From a sum of 512 on, every share rounds to 0.
INLINE int reciprocal_of_sum(uint sum, int *shift)
{
    int leading = clz(sum | 1);
    *shift = min(12 - leading + 23, 31);
    return leading < 4 ? 0 : reciprocal_of_one_plus((sum << leading) - 0x80000000U);
}

// table[d] is the exponential, with 31 fraction bits, of an input that is d below the row's
// largest. table[256 + d] is that difference itself, with 26.
kernel void softmax_bytes(global const uchar *input, global const int *table,
                          global const uchar *map, global uchar *output, int rows, int depth,
                          int flip, int is_log, int has_map)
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

    int shift, reciprocal = reciprocal_of_sum(sum, &shift);
    int log_sum = is_log ? fixed_logarithm(clamp(sum, 1U << 19, (uint)INT_MAX)) : 0;
    FOR_EACH_CHUNK (at) {
        int8 below = ((int)peak - load_bytes(input, start + at, count, flip)) & 255;
        int8 result = is_log ? max((int8)(EACH(LOGARITHM)), (int8)0) : (int8)(EACH(SHARE));
        result = min(result, (int8)255) ^ flip;
        store_bytes(output, start + at, length - at,
                    has_map ? look_up_chunk(map, result & 255) : result, 0);
    }
}

// The same for rows of up to SHORT_ROW bytes, such as each pixel's classes. An item takes one.
kernel void softmax_short_rows(global const uchar *restrict input,
                               global const uint *restrict table, global const uchar *restrict map,
                               global uchar *restrict output, int rows, int depth, int flip,
                               int is_log, int has_map)
{
    if (get_global_id(0) >= (size_t)rows)
        return;
    input += (uint)get_global_id(0) * depth;
    output += (uint)get_global_id(0) * depth;
    uint peak = 0, sum = 0, terms[SHORT_ROW];
    for (int i = 0; i < depth; i++)
        peak = LARGER(peak, (uint)(input[i] ^ flip));
    for (int i = 0; i < depth; i++) {
        terms[i] = table[(peak - (input[i] ^ flip)) & 255];
        sum += (terms[i] + (1U << 11)) >> 12;
    }
    int shift;
    const uint reciprocal = reciprocal_of_sum(sum, &shift), half_step = 1U << shift >> 1;
    for (int i = 0; i < depth; i++) {
        const uint share =
            ((uint)(((ulong)terms[i] * reciprocal + (1 << 30)) >> 31) + half_step) >> shift;
        const uchar result = SMALLER(share, 255U) ^ flip;
        output[i] = has_map ? map[result] : result;
    }
}

kernel void softmax_floats(global const float *input, global float *output, int rows, int depth,
                           float beta, int is_log)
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

    float log_sum = is_log ? log(sum) : 0;
    FOR_EACH_CHUNK (at) {
        float8 below = (load_floats(input, start + at, count) - peak) * beta;
        store_floats(output, start + at, length - at, is_log ? below - log_sum : exp(below) / sum);
    }
}

// The input is [rows / inner, depth, inner]. The bits of `flip` are inverted in each element, to
// make the wanted one the largest unsigned number. A float's are inverted before it gets its order.
kernel void arg_max(global const uchar *input, global uint *output, int rows, int depth, int inner,
                    int storage, int flip, int is_wide)
{
    local ulong shared[MAX_TEAM];
    uint row = get_global_id(0);
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint outer = inner > 1 ? row / inner : row;
    uint start = outer * depth * inner + (row - outer * inner);

    // The value is above the inverted index, so that ties go to the lower one.
    ulong best = 0;
    bool is_byte = storage != STORAGE_F32 && storage != STORAGE_S32;
    if (is_byte && inner == 1) {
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
            uint value = (is_byte ? input[at] : ((global const uint *)input)[at]) ^ flip;
            value = storage == STORAGE_F32 ? float_order(value) : value;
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
