// Puts integer operands in the form that the products read. For constants this runs once.
#include "kernels/abi/packing.h"
#include "kernels/abi/spacing.h"
#include "kernels/abi/stage.h"

// To [batch][column / panel][k / run][column % panel][k % run], padded with 0.
__kernel void pack_weights(__global uchar *packed, const __global uchar *weights, struct packing p)
{
    int first = get_global_id(0) * p.run, panel = get_global_id(1), batch = get_global_id(2);
    if (first >= p.padded_depth * p.panel || panel * p.panel >= p.padded_columns)
        return;
    int k = (int)get_global_id(0) / p.panel * p.run,
        column = panel * p.panel + (int)get_global_id(0) % p.panel;
    packed +=
        p.weights_offset + (batch * p.padded_columns + panel * p.panel) * p.padded_depth + first;
    int in_tap = k % p.padded_tap_depth;
    k = k / p.padded_tap_depth * p.tap_depth + in_tap;
    for (int i = 0; i < p.run; i++, k++) {
        bool inside = in_tap + i < p.tap_depth && k < p.depth && column < p.columns;
        packed[i] =
            inside
                ? weights[batch * p.batch_stride + k * p.depth_stride + column * p.column_stride] ^
                      p.flip
                : 0;
    }
}

// Writes the table of requantize.h. `scaling` holds a multiplier and a shift for each channel.
// Sums wrap here and in the products; the host has proved that the total fits.
__kernel void pack_channels(__global int *table, const __global uchar *weights,
                            const __global int *bias, const __global int2 *scaling,
                            struct packing p, int plane, int channel_step, int input_zero_point,
                            uint zero_point_sum, int has_bias, int narrow)
{
    int column = get_global_id(0), batch = get_global_id(1);
    if (column >= p.padded_columns)
        return;
    uint start = 0;
    int2 scale = 0;
    int own_bias = 0;
    if (column < p.columns) {
        uint sum = 0;
        int first = batch * p.batch_stride + column * p.column_stride;
        if (input_zero_point) {
#pragma unroll 8
            for (int k = 0; k < p.depth; k++) {
                uchar weight = weights[first + k * p.depth_stride] ^ p.flip;
                sum += p.is_unsigned ? weight : as_char(weight);
            }
        }
        start = (zero_point_sum - sum) * input_zero_point;
        scale = scaling[batch * channel_step + column];
        own_bias = has_bias ? bias[batch * channel_step + column] : 0;
    }
    table += p.table_offset / 4 + batch * p.padded_columns + column;
    table[0] = narrow ? start + own_bias : start;
    table[plane] = scale.x;
    table[2 * plane] = scale.y;
    table[3 * plane] = own_bias;
}

__kernel void pack_map(__global short *table, const __global uchar *bytes, int first, int is_signed)
{
    int i = get_global_id(0);
    if (i >= MAP_LENGTH)
        return;
    uchar result = bytes[(i + MAP_LEAST) & 0xff];
    table[first + i] = is_signed ? as_char(result) : result;
}

// Lengthens each row so that the products can load whole words or vectors.
__kernel void pad_rows(__global uint *padded, const __global uchar *rows, struct spacing from,
                       int count, int length, int padded_words, int fill)
{
    int word = get_global_id(0), row = get_global_id(1);
    if (word >= padded_words || row >= count)
        return;
    uint bytes = 0;
    for (int i = 0; i < 4; i++)
        bytes |= (uint)(4 * word + i < length ? rows[from.start + row * from.pitch + 4 * word + i]
                                              : (uchar)fill)
                 << 8 * i;
    padded[row * padded_words + word] = bytes;
}
