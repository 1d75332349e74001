// A depthwise convolution and the one or two pointwise ones after it, in one launch. A group takes
// a few pixels through all of them. Each layer's results, rounded as ever, wait in local memory for
// the next. The constants share one buffer, since each buffer adds to the cost of a launch.
#define A_SPACE __local
#include "kernels/linear/depthwise_rows.h"
#include "kernels/linear/mma_direct.h"

// As in daemon/ops/linear/separable.c.
struct layer {
    int weights, table;                      // offsets among the constants
    int depth, padded_depth, columns, pitch; // `pitch` is that of its results in local memory
    uint fill;
    int weight_zero_point;
    struct stage stage;
};

INLINE void run_depthwise(__local uchar *results, const __global uchar *input,
                          const __global uchar *constants, struct depthwise d, struct layer layer,
                          int first, int rows)
{
#pragma unroll 2
    for (uint job = get_local_id(0); job < rows * d.vectors; job += GROUP_SIZE) {
        uint row = job / d.vectors, vector = job - row * d.vectors;
        uint line = (first + row) / d.output_width, image = line / d.output_height;
        uint x = (first + row - line * d.output_width) * d.stride_x - d.left;
        uint y = (line - image * d.output_height) * d.stride_y - d.top;
        const __global packed_weights *weights =
            (const __global packed_weights *)(constants + layer.weights) + vector * SIZE * SIZE;
        struct channels channels =
            load_channels((const __global int *)(constants + layer.table), 4 * vector, layer.stage);
        int4 sum = channels.start;
        UNROLL for (int i = 0; i < SIZE; i++, y += d.dilation_y)
        {
            pixel pixels[SIZE];
            UNROLL for (int j = 0; j < SIZE; j++)
            {
                uint at = x + j * d.dilation_x,
                     offset = ((image * d.height + y) * d.width + at) * d.channels + 4 * vector;
                pixels[j] =
                    load_pixel(input + offset, (y < (uint)d.height) & (at < (uint)d.width), 4, d);
            }
            struct input_row taps = input_row_of(pixels, d);
            struct filter_row filter = load_filter_row(weights + SIZE * i, d);
            sum = accumulate(sum, &taps, &filter, 0);
        }
        *(__local uint *)(results + row * layer.pitch + 4 * vector) =
            low_bytes(requantize(sum, channels, layer.stage));
    }
}

// Each warp takes tiles of 16 pixels by 32 channels in turn. `residual` may be null.
INLINE void run_pointwise(__global uchar *output, __local uchar *results,
                          const __local uchar *input, int input_pitch,
                          const __global uchar *residual, const __global uchar *constants,
                          struct layer layer, int first, int rows)
{
    struct product p = {.rows = rows,
                        .depth = layer.depth,
                        .padded_depth = layer.padded_depth,
                        .a_row_stride = input_pitch,
                        .fill = layer.fill,
                        .b_zero_point = layer.weight_zero_point};
    const __global int *table = (const __global int *)(constants + layer.table);
    uint lane = get_local_id(0) % 32, panels = (layer.columns + 31) / 32;
    for (uint job = get_local_id(0) / 32; job < (rows + 15) / 16 * panels; job += GROUP_SIZE / 32) {
        int row = job / panels * 16 + lane / 4, panel = job % panels,
            column = 32 * panel + lane % 4 * 8;
        struct place places[2] = {row_at(p, 0, row), row_at(p, 0, row + 8)};
        struct channels halves[2] = {load_channels(table, column, layer.stage),
                                     load_channels(table, column + 4, layer.stage)};
        struct tile tile;
        tile_start(&tile, table + column, true);
        tile_accumulate(&tile, input, constants + layer.weights + 32 * panel * layer.padded_depth,
                        p, places, 0, 1);
        UNROLL for (int r = 0; r < 2; r++, row += 8)
        {
            if (row < rows && column < layer.columns) {
                int index = (first + row) * layer.columns + column;
                int8 sums = tile_row(&tile, r, 0, p);
                int4 low = requantize(sums.lo, halves[0], layer.stage),
                     high = requantize(sums.hi, halves[1], layer.stage);
                if (residual) {
                    low = add_residual(low, residual + index, 4, layer.stage);
                    high = add_residual(high, residual + index + 4, 4, layer.stage);
                }
                uint2 bytes = (uint2)(low_bytes(low), low_bytes(high));
                *(__global uint2 *)(output + index) = bytes;
                if (layer.pitch)
                    *(__local uint2 *)(results + row * layer.pitch + column) = bytes;
            }
        }
    }
}

__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
separable(__global uchar *restrict output, __global uchar *restrict second_output,
          const __global uchar *restrict input, const __global uchar *restrict residual,
          const __global uchar *restrict constants, struct depthwise d, struct layer depthwise,
          struct layer pointwise, struct layer second, int pixels, int group_rows, int adds)
{
    __local uint4 storage[LOCAL_BYTES / 16];
    __local uchar *filtered = (__local uchar *)storage,
                  *projected = filtered + group_rows * depthwise.pitch;
    int first = (uint)get_global_id(0) / GROUP_SIZE * group_rows,
        rows = min(group_rows, pixels - first);

    run_depthwise(filtered, input, constants, d, depthwise, first, rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    run_pointwise(output, projected, filtered, depthwise.pitch, adds ? residual : 0, constants,
                  pointwise, first, rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    run_pointwise(second_output, projected, projected, pointwise.pitch, 0, constants, second, first,
                  rows);
}
