// A block is a depthwise convolution or a gate, and the one or two pointwise convolutions after it.
// A tile is a few pixels, which one group takes through a whole block: each layer's results,
// rounded as ever, wait in local memory for the next. One launch runs a chain of blocks. The
// constants share one buffer, and so do the tensors between blocks, since each buffer adds to the
// cost of a launch.
#define A_SPACE __local
#include "kernels/abi/separable.h"
#include "kernels/linear/depthwise_rows.h"
#if REAL
#include "kernels/nvidia/separable_halves.h"
#else
#include "kernels/nvidia/separable_bytes.h"
#endif
#include "kernels/nvidia/mma_direct.h"

INLINE void run_depthwise(__local uchar *results, const __global element *input,
                          const __global uchar *constants, const __local struct chain_block *block,
                          int first, int rows)
{
    const struct depthwise d = block->d;
    const struct chain_layer layer = block->first;
#if REAL
#pragma unroll 1
#else
#pragma unroll 2
#endif
    for (uint job = get_local_id(0); job < rows * d.vectors; job += GROUP_SIZE) {
        uint row = job / d.vectors, vector = job - row * d.vectors;
        uint line = (first + row) / d.output_width, image = line / d.output_height;
        uint x = (first + row - line * d.output_width) * d.stride_x - d.left;
        uint y = (line - image * d.output_height) * d.stride_y - d.top;
        const __global packed_weights *weights =
            (const __global packed_weights *)(constants + layer.weights) +
            vector * (FIRST_WEIGHT + SIZE * SIZE) + FIRST_WEIGHT;
        const struct channels channels = filter_channels(constants, layer, 4 * vector);
        values sum = channels.start;
        UNROLL
        for (int i = 0; i < SIZE; i++, y += d.dilation_y) {
            pixel pixels[SIZE];
            UNROLL
            for (int j = 0; j < SIZE; j++) {
                uint at = x + j * d.dilation_x,
                     offset = ((image * d.height + y) * d.width + at) * d.channels;
                pixels[j] = load_tap(input + offset, (y < (uint)d.height) & (at < (uint)d.width),
                                     4 * vector, d);
            }
            struct input_row taps = input_row_of(pixels, d);
            struct filter_row filter = load_filter_row(weights + SIZE * i, d);
            sum = accumulate(sum, &taps, &filter, 0);
        }
        keep(results + row * layer.pitch, 4 * vector, end_filter(sum, channels, constants, layer));
    }
}

// Each warp takes tiles of 16 pixels by 32 channels in turn. `residual` may be null.
INLINE void run_pointwise(__global element *output, __local uchar *results,
                          const __local uchar *input, int input_pitch,
                          const __global element *residual, const __global uchar *constants,
                          const __local struct chain_layer *described, int first, int rows)
{
    const struct chain_layer layer = *described;
    struct product p = {.rows = rows,
                        .depth = layer.depth,
                        .padded_depth = layer.padded_depth,
                        .a_row_stride = input_pitch,
                        .fill = layer.fill,
                        .b_zero_point = layer.weight_zero_point};
    const __global int *table = (const __global int *)(constants + layer.table);
    uint thread = get_local_id(0) % 32, panels = (layer.columns + 31) / 32;
    for (uint job = get_local_id(0) / 32; job < (rows + 15) / 16 * panels; job += GROUP_SIZE / 32) {
        int row = job / panels * 16 + thread / 4, panel = job % panels,
            column = 32 * panel + thread % 4 * 8;
        struct place places[2] = {row_at(p, 0, row), row_at(p, 0, row + 8)};
        const struct channels fours[2] = {product_channels(constants, layer, column),
                                          product_channels(constants, layer, column + 4)};
        struct tile tile;
        tile_start(&tile, table + column, true);
        tile_accumulate(&tile, input, constants + layer.weights + 32 * panel * layer.padded_depth,
                        p, places, 0, 1);
        UNROLL
        for (int r = 0; r < 2; r++, row += 8) {
            if (row < rows && column < layer.columns) {
                const int8 sums = tile_row(&tile, r, 0, p);
                values low = end_product(sums.lo, fours[0], constants, layer),
                       high = end_product(sums.hi, fours[1], constants, layer);
                add_to_eight(&low, &high, residual, first + row, column, constants, described);
                store_eight(output + (first + row) * layer.columns + column, layer.columns - column,
                            low, high);
                if (layer.pitch) {
                    keep(results + row * layer.pitch, column, low);
                    keep(results + row * layer.pitch, column + 4, high);
                }
            }
        }
    }
}

// Takes the chain's next tile, and waits for the blocks before it. Their tiles were all taken by
// groups that are running, so the wait ends however few groups fit on the device.
INLINE int2 take_tile(__global uint *counters, const __local struct chain_block *blocks, int count,
                      int block)
{
    int tile = atomic_inc(&counters[TILES_TAKEN]);
    while (block < count && tile >= blocks[block].end_tile)
        block++;
    while (block < count && load_acquire(&counters[TILES_DONE]) < blocks[block].first_tile)
        ;
    return (int2)(block, tile);
}

__kernel void separable_reset(__global uint *counters)
{
    if (get_global_id(0) == 0)
        counters[TILES_TAKEN] = counters[TILES_DONE] = 0;
}

// A lone block has a group for each tile, and no counters.
__kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
separable(__global uchar *output, __global uchar *second_output, __global uchar *between,
          const __global uchar *input, const __global uchar *residual, const __global uchar *gate,
          const __global uchar *restrict constants, const __global int *restrict chain, int count)
{
    __local uint4 storage[LOCAL_BYTES / 16];
    __local struct chain_block blocks[MAX_BLOCKS];
    __local int2 taken;
    int item = get_local_id(0), group = (uint)get_global_id(0) / GROUP_SIZE;
#pragma unroll 6
    for (int i = item; i < count * (int)(sizeof(struct chain_block) / 4); i += GROUP_SIZE)
        ((__local int *)blocks)[i] = chain[i];
    if (item == 0)
        taken = (int2)(0, group);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (;;) {
        if (count > 1) {
            if (item == 0)
                taken = take_tile((__global uint *)between, blocks, count, taken.x);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        }
        if (taken.x == count)
            return;
        const __local struct chain_block *block = &blocks[taken.x];
        int first = (taken.y - block->first_tile) * block->tile_rows;
        int rows = min(block->tile_rows, block->pixels - first);
        __local uchar *filtered = (__local uchar *)storage;
        __local uchar *projected = filtered + block->tile_rows * block->first.pitch;

#define PLACE(name)                                                                                \
    (__global element *)(block->name == OUTSIDE  ? name                                            \
                         : block->name == ABSENT ? 0                                               \
                                                 : between + block->name)
#if !REAL
        if (block->is_gated)
            run_gate(filtered, input, gate, block, first, rows);
        else
#endif
            run_depthwise(filtered, PLACE(input), constants, block, first, rows);
        barrier(CLK_LOCAL_MEM_FENCE);
        run_pointwise(PLACE(output), projected, filtered, block->first.pitch, PLACE(residual),
                      constants, &block->pointwise, first, rows);
        barrier(CLK_LOCAL_MEM_FENCE);
        run_pointwise(PLACE(second_output), projected, projected, block->pointwise.pitch, 0,
                      constants, &block->second, first, rows);
        if (count == 1)
            return;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (item == 0)
            increment_release((__global uint *)between + TILES_DONE);
        // Other runs can use a compute unit that this one no longer needs.
        if (group >= block->widest)
            return;
    }
}
