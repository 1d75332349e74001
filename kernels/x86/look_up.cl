// A table of 256 bytes on AVX-512, where it lies in registers. An item takes whole rows, or
// part of one.
#include "kernels/abi/spacing.h"
#include "kernels/primitives.h"

typedef ushort __attribute__((vector_size(64))) ushort32;

// Each lane's entry, by its low byte, in its low byte. A lane of the table holds two entries.
INLINE ushort32 entries_of(const short32 table[4], ushort32 index)
{
    const short32 pair = AS(short32, index >> 1), is_high = AS(short32, index << 8) >> 15;
    const short32 low = __builtin_ia32_vpermi2varhi512(table[0], pair, table[1]);
    const short32 high = __builtin_ia32_vpermi2varhi512(table[2], pair, table[3]);
    return AS(ushort32, (low & ~is_high) | (high & is_high)) >> (index << 3 & 8);
}

kernel void look_up_x86(global const uchar *restrict input, global const uchar *table,
                        global uchar *restrict output, struct spacing from, struct spacing to,
                        int rows, int count, int rows_each, int run)
{
    short32 quarters[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        quarters[i] = AS(short32, LOAD_VECTOR(global, int16, table + 64 * i));
    const uint first = get_global_id(0) * run, end = min(first + run, (uint)count);
    const uint first_row = get_global_id(1) * rows_each;
    for (uint row = first_row; row < min(first_row + rows_each, (uint)rows); row++) {
        global const uchar *source = input + from.start + row * from.pitch;
        for (uint at = first; at < end; at += 64) {
            const int length = min(end - at, 64U);
            const ushort32 bytes = AS(ushort32, load_first_bytes((size_t)(source + at), length));
            const ushort32 results =
                (entries_of(quarters, bytes) & 0xff) | entries_of(quarters, bytes >> 8) << 8;
            store_first_bytes(AS(int16, results), output + to.start + row * to.pitch + at, length);
        }
    }
}
