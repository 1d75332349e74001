// The integer product on AVX2. An item computes a block of the output. A slice of depth at a time,
// it widens both operands to 16 bits less their zero points, small enough to stay in the first
// cache, and runs a 6x16 register tile over them. B is in panels of 16 columns and runs of 2.
#include "kernels/linear/product.h"
#include "kernels/linear/requantize.h"

#define TILE_ROWS 6
#define SLICE 256
#define PITCH (SLICE + 32)

struct __attribute__((packed, may_alias)) loose_bytes {
    char16 all;
};
struct __attribute__((packed, may_alias)) loose_shorts {
    short16 all;
};
typedef int __attribute__((may_alias)) short_pair;

// Writes up to 15 entries past `count`, which the next run or the row's slack takes.
INLINE void widen_run(short *to, const __global char *from, int count, const __global char *end,
                      struct product p)
{
    char flip = (char)p.flip;
    short zero_point = (char)(p.fill ^ p.flip);
    int i = 0;
    for (; i < count && from + i + 16 <= end; i += 16)
        ((struct loose_shorts *)(to + i))->all =
            __builtin_convertvector(((const __global struct loose_bytes *)(from + i))->all ^ flip,
                                    short16) -
            zero_point;
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < count; i++)
        to[i] = (char)(from[i] ^ flip) - zero_point;
}

INLINE void widen_row(short *to, const __global char *a, const __global char *end, struct product p,
                      struct place row, struct tap tap, int count)
{
#if GATHER
    // Where a kernel row lies whole inside the image, its pixels are one run of bytes.
    bool joined = p.dilation_x == 1 && p.channels == p.a_row_stride && row.x >= 0 &&
                  row.x + p.kernel_width <= p.width;
    for (int done = 0; done < count;) {
        int pixels = joined ? p.kernel_width - tap.column : 1;
        int length = min(pixels * p.channels - tap.channel, count - done);
        if (tap_exists(p, row, tap))
            widen_run(to + done, a + tap_offset(p, row, tap), length, end, p);
        else
            for (int i = 0; i < length; i += 16)
                ((struct loose_shorts *)(to + done + i))->all = 0;
        done += length;
        tap.column += pixels - 1;
        tap = tap_after(p, tap, p.channels - tap.channel);
    }
#else
    widen_run(to, a + tap_offset(p, row, tap), count, end, p);
#endif
    to[count] = 0;
}

__kernel void gemm_x86(__global uchar *output, const __global char *a, const __global char16 *b,
                       const __global int *table, const __global uchar *residual, struct product p,
                       struct stage stage, int a_bytes, int block_columns)
{
    int batch = get_global_id(2);
    int first_row = (uint)get_global_id(0) / p.column_tiles * BLOCK_ROWS;
    int first_column = (uint)get_global_id(0) % p.column_tiles * block_columns;
    int rows = min(BLOCK_ROWS, p.rows - first_row),
        columns = min(block_columns, p.columns - first_column);

    short inputs[BLOCK_ROWS][PITCH] __attribute__((aligned(32)));
    short16 weights[SLICE];
    int8 partial[MAX_BLOCK_COLUMNS / 16][BLOCK_ROWS][2];

    for (int k = 0; k < p.depth; k += SLICE) {
        int count = min(SLICE, p.depth - k), pairs = (count + 1) / 2;
        struct tap tap = tap_at(p, k);
        for (int r = 0; r < rows; r++)
            widen_row(inputs[r], a, a + a_bytes, p, row_at(p, batch, first_row + r), tap, count);

        for (int panel = 0; 16 * panel < columns; panel++) {
            int column = first_column + 16 * panel, channel = batch * p.padded_columns + column;
            const __global char16 *packed = b + channel / 16 * p.padded_depth + k;
            for (int i = 0; i < 2 * pairs; i++)
                weights[i] = __builtin_convertvector(packed[i], short16) - (short)p.b_zero_point;
            // A product of one slice keeps reusing the same, cached, sums.
            int8(*block)[2] = partial[p.depth > SLICE ? panel : 0];

            // A last tile that is not full computes rows that nobody reads.
            for (int row = 0; row < rows; row += TILE_ROWS) {
                int8 sums[TILE_ROWS][2];
                UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) sums[i / 2][i % 2] =
                    k ? block[row + i / 2][i % 2] : (int8)0;
                for (int i = 0; i < pairs; i++) {
                    short16 left = weights[2 * i], right = weights[2 * i + 1];
                    UNROLL for (int r = 0; r < TILE_ROWS; r++)
                    {
                        int8 pair = ((const short_pair *)inputs[row + r])[i];
                        sums[r][0] += multiply_pairs(as_short16(pair), left);
                        sums[r][1] += multiply_pairs(as_short16(pair), right);
                        IN_ORDER(sums[r][0], sums[r][1]);
                    }
                }
                UNROLL for (int i = 0; i < 2 * TILE_ROWS; i++) block[row + i / 2][i % 2] =
                    sums[i / 2][i % 2];
            }

            if (k + SLICE < p.depth)
                continue;
            for (int side = 0; side < 2 && column < p.columns; side++, column += 8) {
                struct channels channels = load_channels(table, channel + 8 * side, stage);
                for (int r = 0; r < rows; r++)
                    finish(output, residual, output_at(p, batch, first_row + r, column),
                           p.columns - column, block[r][side] + channels.start, channels, stage);
            }
        }
    }
}
