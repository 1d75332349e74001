#include "daemon/ops/linear/gemm.h"
#include "kernels/abi/x86_gemm.h"

static const struct variant staged = {"gemm.tensor_core_staged", "gemm_lowp", FEATURE_PTX_MMA, 128};
static const struct variant tensor_core = {"gemm.tensor_core", "gemm_lowp", FEATURE_PTX_MMA, 128};
static const struct variant shallow = {"gemm.tensor_core_shallow", "gemm_lowp", FEATURE_PTX_MMA,
                                       128};
static const struct variant x86 = {"gemm.x86_avx2", "gemm_lowp", FEATURE_X86_AVX2, 1};
static const struct variant x86_wide = {"gemm.x86_avx512", "gemm_lowp", FEATURE_X86_AVX512, 1};
static const struct variant x86_vnni = {"gemm.x86_vnni", "gemm_lowp", FEATURE_X86_VNNI, 1};
static const struct variant vector = {"gemm.vector", "gemm_lowp", 0, 16};
static const struct variant dot_dp4a = {"gemm.dot_dp4a", "gemm_lowp", FEATURE_PTX_DP4A, 8};
static const struct variant dot_arm_accumulate = {"gemm.dot_arm_accumulate", "gemm_lowp",
                                                  FEATURE_DOT_ARM_ACCUMULATE, 8};
static const struct variant dot_khr = {"gemm.dot_khr", "gemm_lowp", FEATURE_DOT_KHR, 8};
static const struct variant dot_arm = {"gemm.dot_arm", "gemm_lowp", FEATURE_DOT_ARM, 8};
static const struct variant dot_plain = {"gemm.dot_plain", "gemm_lowp", 0, 8};
// Other tiles on the device's best dot product. No rule picks them; the tuner may.
static const struct variant tile_2x4 = {"gemm.tile_2x4", "gemm_lowp", 0, 8};
static const struct variant tile_4x8 = {"gemm.tile_4x8", "gemm_lowp", 0, 8};

const struct variant *const gemm_variants[] = {
    &staged,  &shallow,   &tensor_core, &x86_vnni,           &x86_wide,
    &x86,     &vector,    &dot_dp4a,    &dot_arm_accumulate, &dot_khr,
    &dot_arm, &dot_plain, &tile_2x4,    &tile_4x8,           NULL};

struct gemm gemm_of(const struct linear *linear, int64_t rows)
{
    int32_t depth = (int32_t)linear->depth, columns = (int32_t)linear->columns;
    return (struct gemm){
        .linear = linear,
        .input = linear->input->buffer,
        .output = linear->output->buffer,
        .input_bytes = tensor_bytes(linear->input),
        .product = {.rows = (int32_t)rows,
                    .columns = columns,
                    .depth = depth,
                    .a_row_stride = depth,
                    .a_batch_stride = (int32_t)(rows * depth),
                    .output_row_stride = columns,
                    .output_batch_stride = (int32_t)(rows * columns),
                    .fill = zero_point_bytes(linear->input),
                    .flip = flip_to_signed(linear->input),
                    .height = 1,
                    .width = 1,
                    .channels = depth,
                    .output_height = 1,
                    .output_width = 1,
                    .kernel_width = 1,
                    .stride_y = 1,
                    .stride_x = 1,
                    .dilation_y = 1,
                    .dilation_x = 1},
    };
}

// The widest aligned load that never straddles two pixels.
static int granule_of(const struct gemm *gemm)
{
    int32_t channels = gemm->product.channels;
    return channels % 16 == 0 ? 16 : channels % 8 == 0 ? 8 : channels % 4 == 0 ? 4 : 1;
}

// When each row is read many times, one copy into whole vectors costs less than narrow loads.
static bool worth_padding(const struct gemm *gemm)
{
    const struct product *p = &gemm->product;
    return !gemm->gather && !gemm->linear->grouped && granule_of(gemm) < 16 && p->depth >= 128 &&
           p->columns >= 256 && p->rows >= 64;
}

static void pad_rows(struct gemm *gemm, struct plan *plan)
{
    struct product *p = &gemm->product;
    int64_t length = round_up(p->depth, 16), rows = p->rows * gemm->linear->batches;
    buffer_id padded = plan_scratch(plan, rows * length);
    plan_dispatch(plan,
                  (struct dispatch){.program = plan_program(plan, "linear/prepare.cl", "%s", ""),
                                    .kernel = "pad_rows",
                                    .args = ARGS(WRITES(padded), READS(gemm->input), INT(rows),
                                                 INT(p->depth), INT(length / 4), VALUE(p->fill)),
                                    .global = {length / 4, rows, 1}});
    gemm->input = padded;
    p->depth = p->channels = p->a_row_stride = (int32_t)length;
    p->a_batch_stride = (int32_t)(p->rows * length);
}

// How many tiles of this size each compute unit would get.
static int64_t tiles_per_unit(const struct gemm *gemm, const struct plan *plan, int rows,
                              int columns)
{
    return divide_up(gemm->product.rows, rows) * divide_up(gemm->product.columns, columns) *
           gemm->linear->batches / max64(plan->device.compute_units, 1);
}

// Packs B and dispatches. Every integer kernel takes these arguments; `extra` may be one more.
static void launch(struct gemm *gemm, struct stage_setup *stage, struct plan *plan,
                   struct weight_layout layout, struct dispatch dispatch, struct arg extra)
{
    struct packed packed = pack_integers(plan, gemm->linear, stage, layout);
    gemm->product.padded_columns = packed.padded_columns;
    gemm->product.padded_depth = packed.padded_depth;
    gemm->product.b_zero_point = packed.zero_point;
    dispatch.global[2] = gemm->linear->batches;
    dispatch.args =
        ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed.weights), READS(packed.table),
             READS(stage->residual), VALUE(gemm->product), VALUE(stage->argument), extra);
    plan_dispatch(plan, dispatch);
}

struct mma_form {
    const char *source;
    int granule, step, tiles, panels;
    bool split;
};

static program_id mma_program(const struct gemm *gemm, const struct stage_setup *stage,
                              struct plan *plan, struct mma_form form)
{
    return plan_program(
        plan, form.source,
        "%s -DTENSOR_CORES -DGATHER=%d -DGRANULE=%d -DSTEP=%d -DTILES=%d -DPANELS=%d "
        "-DUNSIGNED_A=%d -DROW_SUMS=%d -DSPLIT=%d",
        lane_options(&plan->device, gemm->linear, stage, 8, gemm->product.columns).text,
        gemm->gather, (int)min64(form.granule, form.step / 4), form.step, form.tiles, form.panels,
        gemm->linear->input->dtype == DTYPE_QASYMM8, has_weight_zero_point(gemm->linear),
        form.split);
}

static void lower_tensor_core(struct gemm *gemm, struct stage_setup *stage, struct plan *plan,
                              bool is_staged)
{
    struct product *p = &gemm->product;
    int granule = granule_of(gemm), step = is_staged || (granule == 16 && p->depth > 32) ? 64 : 32;
    struct mma_form form = {"nvidia/gemm_mma.cl", granule, step, 1, 1, false};
    int warps_across = is_staged ? 2 : 1;
    if (is_staged) {
        bool large = tiles_per_unit(gemm, plan, 128, 128) >= 2 && p->columns > 192;
        form = (struct mma_form){
            "nvidia/gemm_mma_staged.cl", 0, step, large ? 4 : 2, large ? 2 : 1, false};
    } else {
        form.tiles = tiles_per_unit(gemm, plan, 64, 32) >= 16 ? 4 : 1;
        form.split = p->depth >= 256 && tiles_per_unit(gemm, plan, 16, 32) < 2;
    }
    int tile_rows = 16 * form.tiles * warps_across, tile_columns = 32 * form.panels * warps_across;
    p->column_tiles = (int32_t)divide_up(p->columns, tile_columns);
    struct dispatch dispatch = {.program = mma_program(gemm, stage, plan, form),
                                .kernel = is_staged ? "gemm_mma_staged" : "gemm_mma",
                                .global = {divide_up(p->rows, tile_rows) * p->column_tiles *
                                               (is_staged || form.split ? 128 : 32),
                                           1},
                                .local = {128}};
    launch(gemm, stage, plan,
           (struct weight_layout){32, step, tile_columns, step, gemm->linear->input->zero_point},
           dispatch, NO_ARG);
}

static void lower_shallow(struct gemm *gemm, struct stage_setup *stage, struct plan *plan)
{
    // Strips are as long as leaves each compute unit a few turns of warps.
    enum { WARPS_PER_UNIT = 48, TILES = 2, MAX_STRIP_ROWS = 1024 };
    struct product *p = &gemm->product;
    int step = p->depth > 32 ? 64 : 32;
    p->column_tiles = (int32_t)divide_up(p->columns, 32);
    int64_t strips = (int64_t)plan->device.compute_units * WARPS_PER_UNIT /
                     max64(p->column_tiles * gemm->linear->batches, 1);
    int64_t strip_rows =
        round_up(clamp64(divide_up(p->rows, max64(strips, 1)), 1, MAX_STRIP_ROWS), 16L * TILES);
    struct mma_form form = {"nvidia/gemm_mma_shallow.cl", granule_of(gemm), step, TILES, 1, false};
    struct dispatch dispatch = {
        .program = mma_program(gemm, stage, plan, form),
        .kernel = "gemm_mma_shallow",
        .global = {divide_up(p->rows, strip_rows) * p->column_tiles * 32, 1},
        .local = {128}};
    launch(gemm, stage, plan,
           (struct weight_layout){32, step, 32, step, gemm->linear->input->zero_point}, dispatch,
           INT(strip_rows));
}

// The least multiple of `unit` that covers `size` in `parts`.
static int32_t even_share(int64_t size, int64_t parts, int unit)
{
    return (int32_t)round_up(max64(divide_up(size, max64(parts, 1)), 1), unit);
}

// PoCL's first thread takes its whole share of the items at once, so blocks are of even size.
static void lower_x86(struct gemm *gemm, struct stage_setup *stage, struct plan *plan,
                      const struct variant *variant)
{
    enum {
        MAX_BLOCK_ROWS = 54,
        MAX_BLOCK_COLUMNS = 256,
        MIN_BLOCK_COLUMNS = 32,
        BLOCKS_PER_CORE = 2
    };
    struct product *p = &gemm->product;
    int64_t down = divide_up(p->rows, MAX_BLOCK_ROWS);
    int64_t wanted_across = divide_up((int64_t)plan->device.compute_units * BLOCKS_PER_CORE,
                                      max64(down * gemm->linear->batches, 1));
    int64_t across = max64(divide_up(p->columns, MAX_BLOCK_COLUMNS),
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
            "-DWIDE=%d -DVNNI=%d",
            lane_options(&plan->device, gemm->linear, stage, 8, p->columns).text, gemm->gather,
            gemm->linear->input->dtype == DTYPE_QASYMM8, MAX_BLOCK_ROWS, MAX_BLOCK_COLUMNS,
            variant != &x86, variant == &x86_vnni),
        .kernel = "gemm_x86",
        .global = {divide_up(p->rows, blocks.rows) * p->column_tiles, 1},
        .local = {1}};
    launch(gemm, stage, plan, (struct weight_layout){16, 2, 16, 2, 0}, dispatch, VALUE(blocks));
}

static void lower_dot(struct gemm *gemm, struct stage_setup *stage, struct plan *plan,
                      const struct variant *variant)
{
    const struct device_info *device = &plan->device;
    const struct product *p = &gemm->product;
    int rows = 4, quads = 1, group_rows = 1;
    int most_group_rows = variant == &tile_2x4 ? 4 : variant == &vector && !device->is_cpu ? 32 : 8;
    while (group_rows < most_group_rows && 16 * (size_t)group_rows <= device->max_group_size)
        group_rows *= 2;
    if (variant == &vector) {
        rows = 1;
    } else if (variant == &tile_2x4) {
        rows = 2;
    } else if (variant == &tile_4x8) {
        quads = 2;
    } else if (variant == &dot_dp4a && p->columns >= 64 &&
               tiles_per_unit(gemm, plan, 64, 64) >= 1) {
        // A phone's GPU has no registers for this tile.
        rows = tiles_per_unit(gemm, plan, 64, 64) >= 4 ? 8 : 4;
        quads = 2;
    }
    int split = variant == &vector ? group_rows : 1;
    struct dispatch dispatch = {
        .program = plan_program(
            plan, "linear/gemm_dot.cl",
            "%s -DGATHER=%d -DGRANULE=%d -DROWS=%d -DQUADS=%d -DSPLIT=%d -DROW_SUMS=%d %s",
            lane_options(device, gemm->linear, stage, 4, p->columns).text, gemm->gather,
            granule_of(gemm), rows, quads, split, has_weight_zero_point(gemm->linear),
            dot_option(variant->features || variant == &dot_plain ? variant->features
                                                                  : device->features)),
        .kernel = "gemm_dot",
        .global = {8 * divide_up(p->columns, 32 * (int64_t)quads),
                   divide_up(p->rows, rows) * split},
        .local = {8, group_rows}};
    launch(gemm, stage, plan,
           (struct weight_layout){32, 4, 32 * quads, 16, signed_zero_point(gemm->linear->input)},
           dispatch, NO_ARG);
}

static void lower_float(struct gemm *gemm, struct plan *plan)
{
    struct product *p = &gemm->product;
    int lanes = device_lanes(&plan->device), rows = plan->device.is_cpu ? 8 : 4;
    program_id program =
        plan_program(plan, "linear/gemm_float.cl", "%s -DROWS=%d",
                     lane_options(&plan->device, gemm->linear, NULL, lanes, 0).text, rows);
    buffer_id packed = pack_reals(plan, gemm->linear, program, lanes);
    struct real_range range = stage_real_range(gemm->linear);
    p->column_tiles = (int32_t)divide_up(p->columns, lanes);
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = "gemm_float",
                  .args = ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed), VALUE(*p),
                               VALUE(range)),
                  .global = {divide_up(p->rows, rows) * p->column_tiles, 1, gemm->linear->batches},
                  .local = {(size_t)min64(plan->device.is_cpu ? 4 : 64,
                                          (int64_t)plan->device.max_group_size)}});
}

static const struct variant *choose_variant(const struct gemm *gemm, struct plan *plan)
{
    const struct product *p = &gemm->product;
    const struct variant *can_stage =
        granule_of(gemm) == 16 || worth_padding(gemm) ? &staged : NULL;
    bool deep = p->depth >= 256 && p->columns >= 64 && tiles_per_unit(gemm, plan, 64, 64) >= 1;
    const struct variant *can_strip = p->depth <= 64 ? &shallow : NULL;
    bool tall = tiles_per_unit(gemm, plan, 32, 32) >= 16;
    const struct variant *ranked[] = {&x86_vnni,
                                      &x86_wide,
                                      &x86,
                                      p->rows == 1 ? &vector : NULL,
                                      deep ? can_stage : NULL,
                                      tall ? can_strip : NULL,
                                      &tensor_core,
                                      &dot_dp4a,
                                      &dot_arm_accumulate,
                                      &dot_khr,
                                      &dot_arm,
                                      &dot_plain,
                                      can_stage,
                                      can_strip,
                                      &tile_2x4,
                                      &tile_4x8};
    return plan_variant(plan, ranked, COUNT_OF(ranked));
}

void gemm_lower(struct gemm gemm, struct plan *plan)
{
    if (linear_is_float(gemm.linear)) {
        lower_float(&gemm, plan);
        return;
    }
    const struct variant *variant = choose_variant(&gemm, plan);
    struct stage_setup stage = stage_plan(gemm.linear, plan);
    if (variant == &x86 || variant == &x86_wide || variant == &x86_vnni) {
        lower_x86(&gemm, &stage, plan, variant);
        return;
    }
    if (worth_padding(&gemm))
        pad_rows(&gemm, plan);
    if (variant == &shallow)
        lower_shallow(&gemm, &stage, plan);
    else if (variant == &tensor_core || variant == &staged)
        lower_tensor_core(&gemm, &stage, plan, variant == &staged);
    else
        lower_dot(&gemm, &stage, plan, variant);
}
