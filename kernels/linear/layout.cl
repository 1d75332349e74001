// Transposes each [rows, columns] matrix of a batch: NCHW to NHWC and back. An item moves a 4x4
// block. There is a kernel for each size of element.
#include "kernels/abi/layout.h"
#include "kernels/primitives.h"

#define TRANSPOSE_PLANES(name, element, four)                                                      \
    __kernel void name(__global element *to, const __global element *from, int rows, int columns)  \
    {                                                                                              \
        int column = 4 * get_global_id(0), row = 4 * get_global_id(1);                             \
        if (column >= columns || row >= rows)                                                      \
            return;                                                                                \
        from += (int)get_global_id(2) * rows * columns + row * columns + column;                   \
        to += (int)get_global_id(2) * rows * columns + column * rows + row;                        \
        if (rows == 3 && !(columns & 3)) { /* a picture's planes */                                \
            four r = *(const __global four *)from, g = *(const __global four *)(from + columns);   \
            four b = *(const __global four *)(from + 2 * columns);                                 \
            *(__global four *)to = (four)(r.x, g.x, b.x, r.y);                                     \
            *(__global four *)(to + 4) = (four)(g.y, b.y, r.z, g.z);                               \
            *(__global four *)(to + 8) = (four)(b.z, r.w, g.w, b.w);                               \
            return;                                                                                \
        }                                                                                          \
        if ((rows | columns) & 3) {                                                                \
            for (int c = 0; c < min(4, columns - column); c++)                                     \
                for (int r = 0; r < min(4, rows - row); r++)                                       \
                    to[c * rows + r] = from[r * columns + c];                                      \
            return;                                                                                \
        }                                                                                          \
        four a = *(const __global four *)from, b = *(const __global four *)(from + columns);       \
        four c = *(const __global four *)(from + 2 * columns);                                     \
        four d = *(const __global four *)(from + 3 * columns);                                     \
        *(__global four *)to = (four)(a.x, b.x, c.x, d.x);                                         \
        *(__global four *)(to + rows) = (four)(a.y, b.y, c.y, d.y);                                \
        *(__global four *)(to + 2 * rows) = (four)(a.z, b.z, c.z, d.z);                            \
        *(__global four *)(to + 3 * rows) = (four)(a.w, b.w, c.w, d.w);                            \
    }

TRANSPOSE_PLANES(transpose_planes_8, uchar, uchar4)
TRANSPOSE_PLANES(transpose_planes_16, ushort, ushort4)
TRANSPOSE_PLANES(transpose_planes_32, uint, uint4)

// Sizes that are no multiple of 4 go an element at a time, which a GPU does quickly only along
// rows. So there a group transposes a square of TRANSPOSE_TILE in local memory.
#define TRANSPOSE_TILES(name, element)                                                             \
    __kernel void name(__global element *restrict to, const __global element *restrict from,       \
                       int rows, int columns)                                                      \
    {                                                                                              \
        __local element tile[TRANSPOSE_TILE][TRANSPOSE_TILE + 1];                                  \
        int x = get_local_id(0), own = get_local_id(1),                                            \
            first = (int)get_global_id(2) * rows * columns;                                        \
        int left = get_global_id(0) - x, top = (get_global_id(1) - own) * TRANSPOSE_ROWS;          \
        UNROLL                                                                                     \
        for (int y = own * TRANSPOSE_ROWS, i = 0; i < TRANSPOSE_ROWS; i++, y++)                    \
            if (top + y < rows && left + x < columns)                                              \
                tile[y][x] = from[first + (top + y) * columns + left + x];                         \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        UNROLL                                                                                     \
        for (int y = own * TRANSPOSE_ROWS, i = 0; i < TRANSPOSE_ROWS; i++, y++)                    \
            if (left + y < columns && top + x < rows)                                              \
                to[first + (left + y) * rows + top + x] = tile[x][y];                              \
    }

TRANSPOSE_TILES(transpose_tiles_8, uchar)
TRANSPOSE_TILES(transpose_tiles_16, ushort)
TRANSPOSE_TILES(transpose_tiles_32, uint)
