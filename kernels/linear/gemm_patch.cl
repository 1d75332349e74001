// A convolution of so few channels that a whole patch fits in registers, as a network's first one.
// An item gathers one patch, byte by byte, and multiplies it by `column_tiles` times four columns.
// B is in panels of 4 columns and runs of 4.
#define GATHER 1
#include "kernels/linear/product.h"
#include "kernels/linear/requantize.h"

#define PATCH_WORDS ((KERNEL_HEIGHT * KERNEL_WIDTH * CHANNELS + 3) / 4)
#define EACH_WORD(...)                                                                             \
    REPEAT(5, eights, REPEAT(8, ones, {                                                            \
               enum {                                                                              \
                   is_used = 8 * eights + ones < PATCH_WORDS,                                      \
                   w = is_used ? 8 * eights + ones : 0                                             \
               };                                                                                  \
               if (is_used) {                                                                      \
                   __VA_ARGS__;                                                                    \
               }                                                                                   \
           }))
#define SET_PIXEL(byte)                                                                            \
    REPEAT(CHANNELS, c, {                                                                          \
        enum { k = (y * KERNEL_WIDTH + x) * CHANNELS + c };                                        \
        words[k / 4] |= (uint)(byte) << k % 4 * 8;                                                 \
    })

__kernel void gemm_patch(__global uchar *output, const __global uchar *a, const __global uint4 *b,
                         const __global int *table, const __global uchar *residual,
                         struct product p, struct stage stage, const __global uchar *padding)
{
    int row = get_global_id(0), column = get_global_id(1) * 4 * p.column_tiles;
    if (row >= p.rows)
        return;
    struct place place = row_at(p, 0, row);
    uint words[PATCH_WORDS];
    EACH_WORD(words[w] = 0);
    // The branch also keeps a compiler from loading every byte first, which would spill.
    REPEAT(KERNEL_HEIGHT, y, {
        if (place.y + (uint)y * p.dilation_y < (uint)p.height) {
            REPEAT(KERNEL_WIDTH, x, {
                struct tap tap = {.column = x, .row = y};
                const __global uchar *from =
                    tap_exists(p, place, tap) ? a + tap_offset(p, place, tap) : padding;
                SET_PIXEL(from[c]);
            });
        } else {
            REPEAT(KERNEL_WIDTH, x, SET_PIXEL((uchar)p.fill));
        }
    });
    enum { LAST_BYTES = KERNEL_HEIGHT * KERNEL_WIDTH * CHANNELS % 4 };
    words[PATCH_WORDS - 1] |= LAST_BYTES ? p.fill << 8 * LAST_BYTES : 0;

    int row_sum = 0;
    EACH_WORD(words[w] ^= FLIP; if (ROW_SUMS) row_sum = dot4(words[w], 0x01010101, row_sum));
    row_sum *= p.b_zero_point;

    b += column / 4 * PATCH_WORDS;
    int end = min(column + 4 * p.column_tiles, p.columns), first = output_at(p, 0, row, 0);
    for (; column < end; column += 4, b += PATCH_WORDS) {
        struct channels channels = load_channels(table, column, stage);
        int4 sums = channels.start - row_sum;
        EACH_WORD(sums = dot4_lanes((uint4)words[w], b[w], sums));
        finish(output, residual + residual_at(p, 0, row, column), first + column,
               p.columns - column, sums, channels, stage);
    }
}
