// A convolution and the depthwise one after it, in one launch. A group takes 32 channels of a block
// of BLOCK_HEIGHT by BLOCK_WIDTH outputs. Its eight warps first compute the at most 128 pixels
// under that block on the tensor cores, and leave them, rounded as ever, in local memory.
#include "kernels/linear/depthwise_rows.h"
#include "kernels/linear/mma_direct.h"

#define PATCH_WIDTH ((BLOCK_WIDTH - 1) * STRIDE + SIZE)
#define PATCH_HEIGHT ((BLOCK_HEIGHT - 1) * STRIDE + SIZE)

__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void
conv_depthwise(__global uchar *restrict output, const __global uchar *restrict a,
               const __global uchar *restrict b, const __global int *restrict conv_table,
               struct product p, struct stage conv_stage,
               const __global packed_weights *restrict weights, const __global int *restrict table,
               struct depthwise d, struct stage stage)
{
    __local uint patch[128][8];
    uint block = (uint)get_global_id(0) / 256, item = get_local_id(0);
    int image = get_global_id(2), first_channel = block % p.column_tiles * 32;
    int block_x = block / p.column_tiles * BLOCK_WIDTH, block_y = get_global_id(1) * BLOCK_HEIGHT;

    // Asked for now, the second half's constants arrive while the first half works.
    int channel = first_channel + item % 8 * 4;
    struct channels channels = load_channels(table, channel, stage);
    struct filter_row filter[SIZE];
    UNROLL for (int i = 0; i < SIZE; i++) filter[i] =
        load_filter_row(weights + (channel / 4 * SIZE + i) * SIZE, d);

    uint place = item / 32 * 16 + item % 32 / 4, own_channel = first_channel + item % 4 * 8;
    struct channels halves[2] = {load_channels(conv_table, own_channel, conv_stage),
                                 load_channels(conv_table, own_channel + 4, conv_stage)};
    struct place rows[2];
    bool inside[2];
    UNROLL for (int r = 0; r < 2; r++)
    {
        uint y = block_y * STRIDE - d.top + (place + 8 * r) / PATCH_WIDTH;
        uint x = block_x * STRIDE - d.left + (place + 8 * r) % PATCH_WIDTH;
        inside[r] = (y < (uint)d.height) & (x < (uint)d.width);
        rows[r] = row_at(p, 0, inside[r] ? (image * d.height + y) * d.width + x : 0);
    }
    if (item / 32 * 16 < PATCH_HEIGHT * PATCH_WIDTH) {
        struct tile tile;
        tile_start(&tile, conv_table + own_channel, true);
        tile_accumulate(&tile, a, b + first_channel * p.padded_depth, p, rows, 0, 1);
        UNROLL for (int i = 0; i < 4; i++)
        {
            int8 sum = tile_row(&tile, i / 2, 0, p);
            uint word = low_bytes(requantize(i % 2 ? sum.hi : sum.lo, halves[i % 2], conv_stage));
            patch[place + i / 2 * 8][item % 4 * 2 + i % 2] =
                (inside[i / 2] ? word : d.fill) ^ d.flip;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    int x = item / 8 % (BLOCK_WIDTH / COLUMNS) * COLUMNS, y = item / 8 / (BLOCK_WIDTH / COLUMNS);
    if (y >= BLOCK_HEIGHT || block_y + y >= d.output_height || channel >= d.channels)
        return;
    int4 sums[COLUMNS];
    UNROLL for (int i = 0; i < SIZE; i++)
    {
        pixel pixels[PIXELS];
        UNROLL for (int j = 0; j < PIXELS; j++) pixels[j] =
            patch[(y * STRIDE + i) * PATCH_WIDTH + x * STRIDE + j][item % 8];
        struct input_row row = input_row_of(pixels, d);
        UNROLL for (int c = 0; c < COLUMNS; c++) sums[c] =
            accumulate(i ? sums[c] : channels.start, &row, &filter[i], c);
    }
    int first = (image * d.output_height + block_y + y) * d.output_width + block_x + x;
    UNROLL for (int c = 0; c < COLUMNS; c++) if (block_x + x + c < d.output_width) FINISH(
        output, (first + c) * d.channels + channel, d.channels - channel, sums[c], channels, stage);
}
