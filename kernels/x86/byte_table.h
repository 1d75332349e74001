// A table of 256 bytes on AVX-512, where it lies in registers. A lane holds two entries.
#pragma once

#include "kernels/primitives.h"

typedef ushort __attribute__((vector_size(64))) ushort32;

struct byte_table {
    short32 quarters[4];
};

INLINE struct byte_table load_byte_table(const __global uchar *entries)
{
    struct byte_table table;
    UNROLL
    for (int i = 0; i < 4; i++)
        table.quarters[i] = AS(short32, LOAD_VECTOR(__global, int16, entries + 64 * i));
    return table;
}

// The pair of entries that the low seven bits of each lane name.
INLINE ushort32 pairs_of(const struct byte_table *table, ushort32 index)
{
    const short32 *quarters = table->quarters, pair = AS(short32, index);
    const uint is_high =
        __builtin_ia32_cmpw512_mask(pair & (short)64, AS(short32, (int16)0), 4, ~0U); // unequal
    return AS(ushort32, __builtin_ia32_selectw_512(
                            is_high, __builtin_ia32_vpermi2varhi512(quarters[2], pair, quarters[3]),
                            __builtin_ia32_vpermi2varhi512(quarters[0], pair, quarters[1])));
}

INLINE int16 look_up_bytes(const struct byte_table *table, int16 bytes)
{
    const int4 own_pair = (int4)(0x02020000, 0x06060404, 0x0a0a0808, 0x0e0e0c0c);
    const char64 picks = AS(char64, (bytes & 0x01010101) | own_pair.s0123012301230123);
    const char64 even = AS(char64, pairs_of(table, AS(ushort32, bytes) >> 1)),
                 odd = AS(char64, pairs_of(table, AS(ushort32, bytes) >> 9));
    return AS(int16,
              __builtin_ia32_selectb_512(0xaaaaaaaaaaaaaaaaUL, __builtin_ia32_pshufb512(odd, picks),
                                         __builtin_ia32_pshufb512(even, picks)));
}
