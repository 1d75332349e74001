// softmax_short_rows on AVX-512, with the exponentials in registers. An item takes `rows_each`
// rows, sixteen at a time, so that their reciprocals are worked out together.
#include "kernels/abi/tensor.h"
#include "kernels/x86/byte_table.h"

#define PARTS (SHORT_ROW / 16)
#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define PLUS(a, b) ((a) + (b))

// Of sixteen lanes.
#define FOLDED(f, lanes)                                                                           \
    ({                                                                                             \
        const int8 eight = f((lanes).lo, (lanes).hi);                                              \
        const int4 four = f(eight.lo, eight.hi);                                                   \
        const int2 two = f(four.lo, four.hi);                                                      \
        f(two.x, two.y);                                                                           \
    })

INLINE int16 exponentials(const int16 table[16], int16 below)
{
    int16 found[8];
    UNROLL
    for (int i = 0; i < 8; i++)
        found[i] = __builtin_ia32_vpermi2vard512(table[2 * i], below, table[2 * i + 1]);
    UNROLL
    for (int count = 4, bit = 32; count; count /= 2, bit *= 2) {
        UNROLL
        for (int i = 0; i < count; i++)
            found[i] = (below & bit) != 0 ? found[2 * i + 1] : found[2 * i];
    }
    return found[0];
}

// Returns their sum, with 19 fraction bits.
INLINE int read_terms(int16 terms[PARTS], const global uchar *row, const int16 table[16], int depth,
                      int flip)
{
    const int16 bytes = load_first_bytes((size_t)row, depth);
    int16 values[PARTS], peaks = 0, sums = 0;
    UNROLL
    for (int i = 0; i < PARTS; i++) {
        values[i] = CONVERT_VECTOR(int16, quarter_of(bytes, i)) ^ flip;
        peaks = LARGER(peaks, values[i] & (LANE_NUMBERS + 16 * i < depth));
    }
    const int peak = FOLDED(LARGER, peaks);
    UNROLL
    for (int i = 0; i < PARTS; i++) {
        if (16 * i >= depth)
            break;
        terms[i] = exponentials(table, peak - values[i]) & (LANE_NUMBERS + 16 * i < depth);
        sums += as_int16((as_uint16(terms[i]) + (1U << 11)) >> 12);
    }
    return FOLDED(PLUS, sums);
}

// As reciprocal_of_sum, for sums from 2^19 to 2^24, which a float holds exactly.
INLINE int16 reciprocals_of(int16 sums, int16 *shifts)
{
    const int16 top_bits = (as_int16(CONVERT_VECTOR(float16, sums)) >> 23) - 127;
    *shifts = top_bits + 4;
    const int16 halves = sums << (30 - top_bits);
    int16 estimates = multiply_high_pairs(halves, -1010580540, 1515870810);
    UNROLL
    for (int step = 0; step < 3; step++) {
        const int16 errors = (1 << 29) - multiply_high_pairs(halves, estimates, 0);
        estimates += multiply_high_pairs(estimates, errors, 0) * 4;
    }
    return estimates >= 1 << 30 ? (int16)INT_MAX : estimates * 2;
}

kernel void softmax_x86(const global uchar *restrict input, const global int *restrict table,
                        const global uchar *restrict map, global uchar *restrict output, int rows,
                        int depth, int flip, int rows_each, int has_map)
{
    int16 entries[16], terms[16][PARTS];
    UNROLL
    for (int i = 0; i < 16; i++)
        entries[i] = LOAD_VECTOR(global, int16, table + 16 * i);
    const struct byte_table mapping = load_byte_table(has_map ? map : (const global uchar *)table);
    const uint start = get_global_id(0) * rows_each, end = min(start + rows_each, (uint)rows);
    for (uint first = start; first < end; first += 16) {
        const int count = min(end - first, 16U);
        int16 sums = 1 << 19, shifts;
#pragma clang loop unroll(disable)
        for (int r = 0; r < count; r++)
            ((any_word *)&sums)[r] =
                read_terms(terms[r], input + (first + r) * depth, entries, depth, flip);
        const int16 reciprocals = reciprocals_of(sums, &shifts);
#pragma clang loop unroll(disable)
        for (int r = 0; r < count; r++) {
            const uint shift = shifts[r], half_step = 1U << shift >> 1;
            int16 shares[4] = {0, 0, 0, 0};
            UNROLL
            for (int i = 0; i < PARTS; i++)
                if (16 * i < depth)
                    shares[i] =
                        as_int16((as_uint16(multiply_high_pairs(terms[r][i], reciprocals[r], 0)) +
                                  half_step) >>
                                 shift);
            const int16 bytes = clamp_to_bytes(shares, 0, 255) ^ (int)(flip * 0x01010101U);
            store_first_bytes(has_map ? look_up_bytes(&mapping, bytes) : bytes,
                              output + (first + r) * depth, depth);
        }
    }
}
