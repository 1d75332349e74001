// Products whose operands are words: a float, or four bytes. An item computes a block of the
// output. It copies the block's rows of A whole, unless they can be read where they lie, and runs
// register tiles of up to three panels of B over them. A panel is one vector wide, and is read in
// place. The kernel first defines the vector type `words`, and add_products.
#pragma once

#include "kernels/abi/x86_gemm.h"
#include "kernels/linear/product.h"

#define TILE_ROWS (LANES / 2)
#define TILE_PANELS 3
#define MOST_TILE_ROWS 8 // a tile of one panel needs so many to keep the multipliers busy

typedef uchar entry;

INLINE void copy_run(uchar *to, const __global uchar *from, int count, bool roomy, struct product p)
{
    int i = 0;
#if LANES == 16
    if (count > 32 || !roomy) {
#pragma clang loop unroll(disable)
        for (; i + 64 < count; i += 64)
            STORE_VECTOR(__private, int16, LOAD_VECTOR(__global, int16, from + i) ^ (int)p.flip,
                         to + i);
        STORE_VECTOR(__private, int16,
                     load_first_bytes((size_t)(from + i), count - i) ^ (int)p.flip, to + i);
        return;
    }
#endif
#pragma clang loop unroll(disable)
    for (; i < count - (roomy ? 0 : 15); i += 16)
        STORE_VECTOR(__private, int4, LOAD_VECTOR(__global, int4, from + i) ^ (int)p.flip, to + i);
#pragma clang loop vectorize(disable) unroll(disable)
    for (; !roomy && i < count; i++)
        to[i] = from[i] ^ p.flip;
}

INLINE void pad_run(uchar *to, int count, struct product p)
{
#pragma clang loop unroll(disable)
    for (int i = 0; i < count; i += sizeof(words))
        STORE_VECTOR(__private, int_lanes, (int)(p.fill ^ p.flip), to + i);
}

#include "kernels/x86/patches.h"

// Rows of floats that will be needed once their sums are ready.
struct awaited {
    size_t address, pitch;
};

struct block {
    int batch, row, rows, column, end_column;
    int words; // of each row; none, if the rows are not wanted
    const uchar *inputs;
    size_t pitch;
    struct awaited results, addends;
    uchar copies[WORD_BLOCK_BYTES + 64] __attribute__((aligned(64)));
    words sums[WORD_BLOCK_ROWS][TILE_PANELS];
};

// The product's depth, channels and strides of A count bytes.
#define BEGIN_BLOCK(block, a, p, blocks)                                                           \
    struct block block;                                                                            \
    place_block(&block, p, blocks);                                                                \
    if (IS_SKIPPED(p, block.row))                                                                  \
        return;                                                                                    \
    block.words = IS_UNWANTED(p, block.row) ? 0 : p.padded_depth / 4;                              \
    copy_block(&block, a, blocks.input_bytes, p)

INLINE void place_block(struct block *block, struct product p, struct blocks blocks)
{
    block->batch = get_global_id(2);
    block->row = (uint)get_global_id(0) / p.column_tiles * blocks.rows;
    block->rows = min(blocks.rows, p.rows - block->row);
    block->column = (uint)get_global_id(0) % p.column_tiles * blocks.columns;
    block->end_column = min(block->column + blocks.columns, p.columns);
}

INLINE void copy_block(struct block *block, const __global uchar *a, int a_bytes, struct product p)
{
    const bool is_one_run =
        !GATHER && p.a_row_stride == p.padded_depth && p.depth == p.padded_depth;
#if REAL && !GATHER
    const uint first = row_at(p, block->batch, block->row).offset;
    if (block->words && first + (ulong)(block->rows + MOST_TILE_ROWS) * p.a_row_stride <= a_bytes) {
        block->inputs = (const uchar *)(size_t)(a + first);
        block->pitch = p.a_row_stride;
        return;
    }
#endif
    block->inputs = block->copies;
    block->pitch = 4 * block->words;
    if (block->words)
        copy_rows(block->copies, p.padded_depth, a, a_bytes, p, block->batch, block->row,
                  is_one_run ? 1 : block->rows, 0, is_one_run ? block->rows * p.depth : p.depth);
}

#define FOR_EACH_SUM(r, j)                                                                         \
    UNROLL                                                                                         \
    for (int r = 0; r < MOST_TILE_ROWS; r++)                                                       \
        UNROLL                                                                                     \
    for (int j = 0; j < TILE_PANELS; j++)                                                          \
        if (r < rows && j < panels)

INLINE void fetch_early(struct awaited rows, int row, int panel)
{
#if REAL
    if (panel * sizeof(words) % 64 == 0)
        __builtin_prefetch((void *)(rows.address + row * rows.pitch + panel * sizeof(words)));
#endif
}

INLINE void run_tile(struct block *block, int row, const __global words *start,
                     const __global words *weights, size_t panel_step, int rows, int panels)
{
    const size_t pitch = block->pitch;
    const uchar *inputs = block->inputs + row * pitch;
    words sums[MOST_TILE_ROWS][TILE_PANELS];
    FOR_EACH_SUM (r, j) {
        sums[r][j] = start ? start[j] : (words)0;
        fetch_early(block->results, row + r, j);
        fetch_early(block->addends, row + r, j);
    }
#pragma clang loop unroll(disable)
    for (const uchar *end = inputs + 4 * block->words; inputs != end; inputs += 4, weights++) {
        words columns[TILE_PANELS];
        UNROLL
        for (int j = 0; j < TILE_PANELS; j++)
            if (j < panels)
                columns[j] = weights[j * panel_step];
        FOR_EACH_SUM (r, j)
            sums[r][j] = add_products(sums[r][j], inputs + r * pitch, columns[j]);
    }
    FOR_EACH_SUM (r, j)
        block->sums[row + r][j] = sums[r][j];
}

// Fills the sums of the next few panels, and says how many. A last tile that is not full computes
// rows that nobody reads. Not inlined: PoCL 5 and 6 abort on a kernel whose own body holds
// assembly.
static __attribute__((noinline)) int run_tiles(struct block *block, const __global words *start,
                                               const __global words *weights, size_t panel_step)
{
    const int left = (block->end_column - block->column + LANES - 1) / LANES;
    const int panels = left == 4 ? 2 : min(left, TILE_PANELS);
#define RUN_TILES(tile_rows, least, tile_panels)                                                   \
    for (; row + least <= block->rows && panels == tile_panels; row += tile_rows)                  \
    run_tile(block, row, start, weights, panel_step, tile_rows, tile_panels)
    int row = 0;
    RUN_TILES(TILE_ROWS, TILE_ROWS / 2 + 1, 3);
#if LANES == 8
    RUN_TILES(6, 6, 2);
#endif
    RUN_TILES(TILE_ROWS, TILE_ROWS / 2 + 1, 2);
    RUN_TILES(MOST_TILE_ROWS, (LANES == 16 ? 3 : 5), 1);
    RUN_TILES(2, 1, 3);
    RUN_TILES(2, 1, 2);
    RUN_TILES(2, 1, 1);
    return panels;
}
