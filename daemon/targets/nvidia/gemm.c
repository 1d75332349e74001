// The integer product on tensor cores and on dp4a, and that of F16 on tensor cores. There a half is
// moved as two bytes.
#include "daemon/ops/linear/gemm_dot.h"
#include "daemon/targets/features.h"
#include "kernels/abi/whole_rows.h"

struct mma_form {
    const char *source;
    int granule, step, tiles, panels;
    bool split;
};

static program_id mma_program(const struct gemm *gemm, struct plan *plan, struct mma_form form)
{
    const struct linear *linear = gemm->linear;
    const bool is_half = linear_is_float(linear);
    const int row_length =
        gemm->product.columns | (is_half ? stage_real_epilogue(linear).addend_channels : 0);
    return plan_program(
        plan, form.source,
        "%s -DTENSOR_CORES -DGATHER=%d -DGRANULE=%d -DSTEP=%d -DTILES=%d -DPANELS=%d "
        "-DUNSIGNED_A=%d -DROW_SUMS=%d -DSPLIT=%d",
        lane_options(plan, linear, is_half ? NULL : &gemm->stage, 8, row_length).text, gemm->gather,
        (int)min64(form.granule, form.step / 4), form.step, form.tiles, form.panels,
        linear->input->dtype == DTYPE_QASYMM8, !is_half && has_weight_zero_point(linear),
        form.split);
}

// Each buffer adds to the cost of a launch, so the table follows the weights in theirs. `extra` may
// be one more argument for integers.
static void launch(struct gemm *gemm, struct plan *plan, struct weight_layout layout,
                   struct dispatch dispatch, struct arg extra)
{
    const struct linear *linear = gemm->linear;
    const bool is_half = linear_is_float(linear);
    const buffer_id both = plan_scratch(plan, 0);
    const struct packed packed =
        is_half ? pack_halves(plan, linear, dispatch.program, layout, both, both)
                : pack_integers_into(plan, linear, &gemm->stage, layout, both, both);
    const struct real_stage stage = stage_for_reals(linear);
    const struct real_epilogue epilogue = stage_real_epilogue(linear);
    gemm->product.padded_columns = packed.padded_columns;
    gemm->product.padded_depth = packed.padded_depth;
    gemm->product.b_zero_point = packed.zero_point;
    dispatch.global[2] = linear->batches;
    dispatch.args =
        ARGS(WRITES(gemm->output), READS(gemm->input), READS(both), INT(packed.table_offset),
             READS(buffer_of(linear->residual.addend)), VALUE(gemm->product),
             is_half ? VALUE(stage) : VALUE(gemm->stage.argument),
             is_half ? VALUE(epilogue) : extra, is_half ? READS(linear->slopes) : NO_ARG);
    plan_dispatch(plan, dispatch);
}

// 0 for tiles of 64 rows by 64 columns, 1 for 64 by 128, and 2 for 128 by 128. A larger one reads
// less for each product, which pays even if a few compute units then go without.
static int staged_size(const struct gemm *gemm, const struct plan *plan)
{
    const int64_t columns = gemm->product.columns;
    if (columns <= 64 || (columns > 128 && columns <= 192))
        return 0;
    const int64_t eighths = gemm_tiles_per_unit(gemm, plan, 128 / 8, 128); // of the largest
    return eighths >= 14 ? 2 : eighths >= 3;
}

// The settings are the tiles that the rule does not pick.
static void lower_tiles(const void *job, bool is_staged, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const bool is_half = linear_is_float(gemm->linear);
    if (is_half)
        gemm_count_bytes(gemm);
    else if (gemm_pads_rows(gemm))
        gemm_pad_channels(gemm, 16, plan);
    struct product *p = &gemm->product;
    int granule = gemm_granule(gemm),
        step = is_staged || (granule == 16 && p->depth > 32) ? 64 : 32;
    struct mma_form form = {"nvidia/gemm_mma.cl", granule, step, 1, 1, false};
    int warps_across = is_staged ? 2 : 1;
    if (is_staged) {
        const int size = (staged_size(gemm, plan) + plan->setting) % 3;
        form = (struct mma_form){
            "nvidia/gemm_mma_staged.cl", 0, step, size == 2 ? 4 : 2, size ? 2 : 1, false};
    } else {
        form.tiles = (gemm_tiles_per_unit(gemm, plan, 64, 32) >= 16) != plan->setting ? 4 : 1;
        form.split =
            form.tiles == 1 && p->depth >= 256 && gemm_tiles_per_unit(gemm, plan, 16, 32) < 2;
    }
    int tile_rows = 16 * form.tiles * warps_across, tile_columns = 32 * form.panels * warps_across;
    p->column_tiles = (int32_t)divide_up(p->columns, tile_columns);
    struct dispatch dispatch = {.program = mma_program(gemm, plan, form),
                                .kernel = is_staged ? "gemm_mma_staged" : "gemm_mma",
                                .global = {divide_up(p->rows, tile_rows) * p->column_tiles *
                                               (is_staged || form.split ? 128 : 32),
                                           1},
                                .local = {128}};
    const struct weight_layout layout = {
        32, step, tile_columns, step, gemm->linear->input->zero_point, .taps = 1};
    launch(gemm, plan, layout, dispatch, NO_ARG);
}

static void lower_shallow(const void *job, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    // Strips are as long as leaves each compute unit a few rounds of warps.
    enum { WARPS_PER_UNIT = 48, TILES = 2, MAX_STRIP_ROWS = 1024 };
    struct product *p = &gemm->product;
    int step = p->depth > 32 ? 64 : 32;
    p->column_tiles = (int32_t)divide_up(p->columns, 32);
    int64_t strips = (int64_t)plan->device.compute_units * WARPS_PER_UNIT /
                     max64(p->column_tiles * gemm->linear->batches, 1);
    int64_t strip_rows =
        round_up(clamp64(divide_up(p->rows, max64(strips, 1)), 1, MAX_STRIP_ROWS), 16L * TILES);
    struct mma_form form = {
        "nvidia/gemm_mma_shallow.cl", gemm_granule(gemm), step, TILES, 1, false};
    struct dispatch dispatch = {
        .program = mma_program(gemm, plan, form),
        .kernel = "gemm_mma_shallow",
        .global = {divide_up(p->rows, strip_rows) * p->column_tiles * 32, 1},
        .local = {128}};
    launch(gemm, plan,
           (struct weight_layout){32, step, 32, step, gemm->linear->input->zero_point, .taps = 1},
           dispatch, INT(strip_rows));
}

static void lower_rows(const void *job, struct plan *plan)
{
    enum { TILES = 2 };
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const int step = gemm->product.depth > 32 ? 64 : 32;
    const struct mma_form form = {
        "nvidia/gemm_mma_rows.cl", gemm_granule(gemm), step, TILES, 1, false};
    const struct dispatch dispatch = {
        .program = mma_program(gemm, plan, form),
        .kernel = "gemm_mma_rows",
        .global = {divide_up(gemm->product.rows, 16L * TILES) * 32, 1},
        .local = {128}};
    launch(gemm, plan,
           (struct weight_layout){32, step, 32, step, gemm->linear->input->zero_point, .taps = 1},
           dispatch, NO_ARG);
}

static void lower_direct(const void *job, struct plan *plan)
{
    lower_tiles(job, false, plan);
}

static void lower_staged(const void *job, struct plan *plan)
{
    lower_tiles(job, true, plan);
}

static bool has_whole_vectors(const void *job, const struct plan *plan)
{
    return gemm_is_integer(job, plan) && (gemm_granule(job) == 16 || gemm_pads_rows(job));
}

static bool has_halves(const struct gemm *gemm, int channels)
{
    return gemm->linear->input->dtype == DTYPE_F16 && gemm->linear->depth_stride == 1 &&
           gemm->product.channels % channels == 0;
}

static bool has_pairs_of_halves(const void *job, const struct plan *plan)
{
    (void)plan;
    return has_halves(job, 2);
}

static bool has_vectors_of_halves(const void *job, const struct plan *plan)
{
    (void)plan;
    return has_halves(job, 8);
}

static bool is_deep(const void *job, const struct plan *plan)
{
    const struct product *p = &((const struct gemm *)job)->product;
    return p->depth >= 256 && p->columns >= 64 && gemm_tiles_per_unit(job, plan, 64, 64) >= 1;
}

static bool is_shallow(const void *job, const struct plan *plan)
{
    return gemm_is_integer(job, plan) && ((const struct gemm *)job)->product.depth <= 64;
}

static bool is_tall(const void *job, const struct plan *plan)
{
    return gemm_tiles_per_unit(job, plan, 32, 32) >= 16;
}

static bool has_dense_rows(const void *job, const struct plan *plan)
{
    const struct gemm *gemm = job;
    const struct product *p = &gemm->product;
    return is_shallow(job, plan) && gemm->stage.narrow && gemm->linear->batches == 1 &&
           p->columns <= MAX_WHOLE_ROW && p->output_row_stride == p->columns &&
           p->output_start % 16 == 0;
}

static bool has_many_odd_rows(const void *job, const struct plan *plan)
{
    return ((const struct gemm *)job)->product.columns % 8 &&
           gemm_tiles_per_unit(job, plan, 32, MAX_WHOLE_ROW) >= 16;
}

// A phone's GPU has no registers for the larger tiles.
static void lower_dp4a(const void *job, struct plan *plan)
{
    const struct gemm *gemm = job;
    const int64_t tiles = gemm->product.columns >= 64 ? gemm_tiles_per_unit(gemm, plan, 64, 64) : 0;
    const struct tiling tiling = {
        .rows = tiles >= 4 ? 8 : 4, .panels = tiles >= 1 ? 2 : 1, .group_rows = 8};
    gemm_lower_dot(*gemm, tiling, plan->dialect.dot, plan);
}

const struct variant variant_gemm_tensor_core_staged = {
    .name = "gemm.tensor_core_staged",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = has_whole_vectors,
    .pays = is_deep,
    .rank = 70,
    .lower = lower_staged,
    .settings = 2,
};

const struct variant variant_gemm_tensor_core_rows = {
    .name = "gemm.tensor_core_rows",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = has_dense_rows,
    .pays = has_many_odd_rows,
    .rank = 66,
    .lower = lower_rows,
};

const struct variant variant_gemm_tensor_core_shallow = {
    .name = "gemm.tensor_core_shallow",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = is_shallow,
    .pays = is_tall,
    .rank = 65,
    .lower = lower_shallow,
};

const struct variant variant_gemm_tensor_core = {
    .name = "gemm.tensor_core",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = gemm_is_integer,
    .rank = 60,
    .lower = lower_direct,
    .settings = 1,
};

const struct variant variant_gemm_tensor_core_halves_staged = {
    .name = "gemm.tensor_core_halves_staged",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = has_vectors_of_halves,
    .pays = is_deep,
    .rank = 70,
    .lower = lower_staged,
    .settings = 2,
};

const struct variant variant_gemm_tensor_core_halves = {
    .name = "gemm.tensor_core_halves",
    .features = FEATURE_PTX_MMA,
    .group_size = 128,
    .fits = has_pairs_of_halves,
    .rank = 60,
    .lower = lower_direct,
    .settings = 1,
};

const struct variant variant_gemm_dot_dp4a = {
    .name = "gemm.dot_dp4a",
    .features = FEATURE_PTX_DP4A,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 50,
    .lower = lower_dp4a,
    .settings = TILING_SETTINGS,
};
