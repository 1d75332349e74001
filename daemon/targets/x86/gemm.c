// The integer product on AVX2 and AVX-512.
#include "daemon/ops/linear/gemm.h"
#include "daemon/targets/features.h"
#include "kernels/abi/x86_gemm.h"

struct registers {
    bool wide, vnni;
};

// The least multiple of `unit` that covers `size` in `parts`.
static int32_t even_share(int64_t size, int64_t parts, int unit)
{
    return (int32_t)round_up(max64(divide_up(size, max64(parts, 1)), 1), unit);
}

// PoCL's first thread takes its whole share of the items at once, so blocks are of even size.
static void lower(const void *job, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const struct registers *registers = plan_parameters(plan);
    static const int blocks_per_core[] = {2, 1, 8};
    enum {
        MAX_BLOCK_ROWS = 54,
        MAX_BLOCK_COLUMNS = 256,
        MIN_BLOCK_COLUMNS = 32,
        MAX_BLOCK_PRODUCTS = 1 << 26, // others wait for a block
    };
    struct product *p = &gemm->product;
    const int64_t most_outputs = MAX_BLOCK_PRODUCTS / p->depth;
    const int64_t most_columns =
        clamp64(most_outputs / MAX_BLOCK_ROWS / 16 * 16, 16, MAX_BLOCK_COLUMNS);
    int64_t down =
        divide_up(p->rows, clamp64(most_outputs / most_columns / 6 * 6, 6, MAX_BLOCK_ROWS));
    int64_t wanted_across =
        divide_up((int64_t)plan->device.compute_units * blocks_per_core[plan->setting],
                  max64(down * gemm->linear->batches, 1));
    int64_t across = max64(divide_up(p->columns, most_columns),
                           min64(wanted_across, divide_up(p->columns, MIN_BLOCK_COLUMNS)));
    if (down == 1 && across > plan->device.compute_units)
        across = round_up(across, plan->device.compute_units);
    struct blocks blocks = {even_share(p->rows, down, 6), even_share(p->columns, across, 16),
                            (int32_t)gemm->input_bytes};
    p->column_tiles = (int32_t)divide_up(p->columns, blocks.columns);
    struct dispatch dispatch = {
        .program = plan_program(
            plan, "x86/gemm.cl",
            "%s -DGATHER=%d -DUNSIGNED_INPUT=%d -DMAX_BLOCK_ROWS=%d -DMAX_BLOCK_COLUMNS=%d "
            "-DWIDE=%d -DVNNI=%d%s",
            lane_options(plan, gemm->linear, &gemm->stage, 8, p->columns).text, gemm->gather,
            gemm->linear->input->dtype == DTYPE_QASYMM8, MAX_BLOCK_ROWS, MAX_BLOCK_COLUMNS,
            registers->wide, registers->vnni, gemm_follow_count(gemm)),
        .kernel = "gemm_x86",
        .global = {divide_up(p->rows, blocks.rows) * p->column_tiles, 1},
        .local = {1}};
    gemm_launch(gemm, plan, (struct weight_layout){16, 2, 16, 2, 0, .taps = 1}, dispatch,
                VALUE(blocks));
}

const struct variant variant_gemm_x86_vnni = {
    .name = "gemm.x86_vnni",
    .features = FEATURE_X86_VNNI,
    .fits = gemm_is_integer,
    .rank = 92,
    .lower = lower,
    .settings = 2,
    .parameters = &(const struct registers){.wide = true, .vnni = true},
};

const struct variant variant_gemm_x86_avx512 = {
    .name = "gemm.x86_avx512",
    .features = FEATURE_X86_AVX512,
    .fits = gemm_is_integer,
    .rank = 91,
    .lower = lower,
    .settings = 2,
    .parameters = &(const struct registers){.wide = true},
};

const struct variant variant_gemm_x86_avx2 = {
    .name = "gemm.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = gemm_is_integer,
    .rank = 90,
    .lower = lower,
    .settings = 2,
    .parameters = &(const struct registers){.wide = false},
};
