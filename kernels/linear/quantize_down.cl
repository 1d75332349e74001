// The output stage on its own, on S32 rows.
#include "kernels/linear/requantize.h"

__kernel void quantize_down(__global uchar *output, const __global int *input,
                            const __global int *table, struct stage stage, int rows, int columns)
{
    int vectors = (columns + LANES - 1) / LANES;
    int row = (int)get_global_id(0) / vectors, column = (int)get_global_id(0) % vectors * LANES;
    if (row >= rows)
        return;
    int sums[LANES];
    UNROLL
    for (int i = 0; i < LANES; i++)
        sums[i] = input[row * columns + min(column + i, columns - 1)];
    finish(output, 0, row * columns + column, columns - column, LOAD_LANES(__private, int, sums),
           load_channels(table, column, stage), stage);
}
