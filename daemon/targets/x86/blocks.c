#include "daemon/targets/x86/blocks.h"

// The least multiple of `unit` that covers `size` in `parts`.
static int32_t even_share(int64_t size, int64_t parts, int unit)
{
    return (int32_t)round_up(max64(divide_up(size, max64(parts, 1)), 1), unit);
}

// PoCL's first thread takes its whole share of the items at once, so blocks are of even size.
struct blocks blocks_of(struct gemm *gemm, const struct plan *plan, int tile_rows,
                        int64_t most_rows)
{
    static const int blocks_per_core[1 + BLOCK_SETTINGS] = {2, 1, 8};
    enum {
        MIN_BLOCK_ROWS = 16,
        MIN_BLOCK_COLUMNS = 32,
        MAX_BLOCK_PRODUCTS = 1 << 26, // others wait for a block
    };
    struct product *p = &gemm->product;
    const int64_t most_outputs = MAX_BLOCK_PRODUCTS / p->depth;
    const int64_t most_columns = clamp64(most_outputs / most_rows / 16 * 16, 16, MAX_BLOCK_COLUMNS);
    int64_t down = divide_up(p->rows, clamp64(most_outputs / most_columns / tile_rows * tile_rows,
                                              tile_rows, most_rows));
    const int64_t cores = max64(plan->device.compute_units, 1),
                  wanted = cores * blocks_per_core[plan->setting];
    // Blocks that lie side by side would each gather the same patches.
    if (gemm->gather)
        down = max64(down, min64(wanted, p->rows / MIN_BLOCK_ROWS));
    int64_t wanted_across = divide_up(wanted, max64(down * gemm->linear->batches, 1));
    int64_t across = max64(divide_up(p->columns, most_columns),
                           min64(wanted_across, divide_up(p->columns, MIN_BLOCK_COLUMNS)));
    if (down == 1 && across > cores)
        across = round_up(across, cores);
    struct blocks blocks = {even_share(p->rows, down, tile_rows),
                            even_share(p->columns, across, 16), (int32_t)gemm->input_bytes};
    p->column_tiles = (int32_t)divide_up(p->columns, blocks.columns);
    return blocks;
}
