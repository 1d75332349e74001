// The integer product on AVX2 and AVX-512, with operands widened to 16 bits.
#include "daemon/targets/features.h"
#include "daemon/targets/x86/blocks.h"

enum { MAX_BLOCK_ROWS = 54 };

struct registers {
    bool wide, vnni;
};

static void lower(const void *job, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const struct registers *registers = plan_parameters(plan);
    const struct product *p = &gemm->product;
    const struct blocks blocks = blocks_of(gemm, plan, 6, MAX_BLOCK_ROWS);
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
    .settings = BLOCK_SETTINGS,
    .parameters = &(const struct registers){.wide = true, .vnni = true},
};

const struct variant variant_gemm_x86_avx512 = {
    .name = "gemm.x86_avx512",
    .features = FEATURE_X86_AVX512,
    .fits = gemm_is_integer,
    .rank = 91,
    .lower = lower,
    .settings = BLOCK_SETTINGS,
    .parameters = &(const struct registers){.wide = true},
};

const struct variant variant_gemm_x86_avx2 = {
    .name = "gemm.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = gemm_is_integer,
    .rank = 90,
    .lower = lower,
    .settings = BLOCK_SETTINGS,
    .parameters = &(const struct registers){.wide = false},
};
