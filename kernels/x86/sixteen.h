// Sixteen neighbouring channels on AVX2: one register of inputs, and two of sums.
#pragma once

#include "kernels/linear/requantize.h"

#if UNSIGNED_INPUT
#define input_byte uchar
#else
#define input_byte char
#endif

// Less their zero point, which is in each byte of `fill`.
INLINE short16 centred(char16 bytes, uint fill)
{
    return CONVERT_VECTOR(short16, AS(JOIN(input_byte, 16), bytes)) - (short)(input_byte)fill;
}

INLINE short16 load_centred(const __global uchar *from, uint fill)
{
    return centred(LOAD_VECTOR(__global, char16, from), fill);
}

// `valid` is at least 16.
INLINE void finish_sixteen(__global uchar *output, const __global uchar *residual, int index,
                           int valid, const int8 sums[2], const struct channels channels[2],
                           struct stage stage)
{
    __builtin_assume(valid >= 16);
#if NARROW
    STORE_VECTOR(__global, uchar16,
                 pack_low_bytes(result_of(residual, valid, sums[0], channels[0], stage),
                                result_of(residual + 8, valid - 8, sums[1], channels[1], stage)),
                 output + index);
#else
    for (int side = 0; side < 2; side++)
        finish(output, residual + 8 * side, index + 8 * side, valid - 8 * side, sums[side],
               channels[side], stage);
#endif
}
