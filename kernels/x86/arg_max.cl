// The arg max of short rows of bytes on AVX2.
#include "kernels/tensor/chunks.h"

// An item takes a row of at least a chunk and under 2^16 bytes; its last chunk overlaps the others.
kernel void arg_max_short_rows(global const uchar *restrict input, global uint *restrict output,
                               int rows, int depth, int flip, int is_wide)
{
    uint row = get_global_id(0);
    if (get_global_id(0) >= (size_t)rows)
        return;
    int8 best = 0;
    for (int i = 0; i < depth; i += CHUNK) {
        int at = SMALLER(i, depth - CHUNK);
        int8 values = CONVERT(int, LOAD_LOOSE(uchar, input + row * depth + at)) ^ flip;
        int8 keys = values << 16 | (0xffff - at - (int8)(0, 1, 2, 3, 4, 5, 6, 7));
        best = LARGER(best, keys);
    }
    int4 four = LARGER(best.lo, best.hi);
    int2 two = LARGER(four.lo, four.hi);
    uint index = ~LARGER(two.x, two.y) & 0xffff;
    if (is_wide)
        ((global ulong *)output)[row] = index;
    else
        output[row] = index;
}
