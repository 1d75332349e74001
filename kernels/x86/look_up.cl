// A table of 256 bytes on AVX-512. An item takes whole rows, or part of one.
#include "kernels/abi/spacing.h"
#include "kernels/x86/byte_table.h"

kernel void look_up_x86(global const uchar *restrict input, global const uchar *table,
                        global uchar *restrict output, struct spacing from, struct spacing to,
                        int rows, int count, int rows_each, int run)
{
    const struct byte_table entries = load_byte_table(table);
    const uint first = get_global_id(0) * run, end = min(first + run, (uint)count);
    const uint first_row = get_global_id(1) * rows_each;
    for (uint row = first_row; row < min(first_row + rows_each, (uint)rows); row++) {
        global const uchar *source = input + from.start + row * from.pitch;
        for (uint at = first; at < end; at += 64) {
            const int length = min(end - at, 64U);
            const int16 bytes = load_first_bytes((size_t)(source + at), length);
            store_first_bytes(look_up_bytes(&entries, bytes),
                              output + to.start + row * to.pitch + at, length);
        }
    }
}
