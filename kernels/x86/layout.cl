// Transposes each [rows, columns] matrix of bytes on AVX2. An item moves a square of SIDE, in
// blocks of 16x16. Those at an edge overlap the ones before them, so both sizes are 16 or more.
#include "kernels/primitives.h"

INLINE void transpose_block(__global uchar *to, const __global uchar *from, int rows, int columns)
{
    uchar16 lines[16];
    UNROLL
    for (int i = 0; i < 16; i++)
        lines[i] = LOAD_VECTOR(__global, uchar16, from + i * columns);
    // Each perfect shuffle rotates a byte's eight-bit place by one.
    UNROLL
    for (int round = 0; round < 4; round++) {
        uchar16 next[16];
        UNROLL
        for (int i = 0; i < 16; i++)
            next[i] = interleave_bytes(lines[i / 2], lines[i / 2 + 8], i % 2);
        UNROLL
        for (int i = 0; i < 16; i++)
            lines[i] = next[i];
    }
    UNROLL
    for (int i = 0; i < 16; i++)
        STORE_VECTOR(__global, uchar16, lines[i], to + i * rows);
}

__kernel void transpose_planes_x86(__global uchar *to, const __global uchar *from, int rows,
                                   int columns)
{
    int left = SIDE * get_global_id(0), top = SIDE * get_global_id(1);
    int first = (int)get_global_id(2) * rows * columns;
    for (int x = 0; x < min(SIDE, columns - left); x += 16) {
        for (int y = 0; y < min(SIDE, rows - top); y += 16) {
            int column = min(left + x, columns - 16), row = min(top + y, rows - 16);
            transpose_block(to + first + column * rows + row, from + first + row * columns + column,
                            rows, columns);
        }
    }
}
