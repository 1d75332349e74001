#include "daemon/ops/linear/gemm_dot.h"

#include <stdio.h>

#include "daemon/ops/linear/dots.h"

// Up to here no sum of products can saturate.
enum { MAX_SATURATING_DEPTH = 1 << 16 };

// Unsigned operands stay so where the dot product can take them.
static bool are_both_unsigned(const struct linear *linear, struct dot dot)
{
    return !dot.takes_unsigned && linear->input->dtype == DTYPE_QASYMM8 &&
           linear->weights->dtype == DTYPE_QASYMM8;
}

static program_id dot_program(const struct gemm *gemm, struct dot dot, const char *source,
                              const char *options, struct plan *plan)
{
    const bool both_unsigned = are_both_unsigned(gemm->linear, dot);
    return plan_program(
        plan, source, "%s %s -DFLIP=%#x -DROW_SUMS=%d -DBOTH_UNSIGNED=%d%s%s",
        lane_options(plan, gemm->linear, &gemm->stage, 4, gemm->product.columns).text, options,
        flip_for(gemm->linear->input, dot.takes_unsigned || both_unsigned),
        has_weight_zero_point(gemm->linear), both_unsigned, *dot.option ? " " : "", dot.option);
}

static void launch(struct gemm *gemm, struct dot dot, struct weight_layout layout,
                   struct dispatch dispatch, struct plan *plan)
{
    layout.run = 4;
    layout.keeps_unsigned = are_both_unsigned(gemm->linear, dot);
    layout.input_zero_point =
        zero_point_for(gemm->linear->input, dot.takes_unsigned || layout.keeps_unsigned);
    gemm_launch(gemm, plan, layout, dispatch, READS(gemm_padding(gemm, plan)));
}

void gemm_lower_dot(struct gemm gemm, struct tiling most, struct dot dot, struct plan *plan)
{
    most = gemm_set_tiling(most, plan);
    const int multiple = gemm_pads_rows(&gemm) ? 16 : 4;
    gemm_pad_channels(&gemm, multiple, plan);
    struct product *p = &gemm.product;
    if (dot.saturates && p->depth > MAX_SATURATING_DEPTH)
        dot = (struct dot)DOT_PLAIN;
    const int step = (int)min64(gemm_granule(&gemm), gemm_is_tight(&gemm, plan) ? 8 : 16);
    const struct tiling tiling = gemm_fit_tiling(&gemm, most, 16, plan);
    p->log_parts = tiling.log_parts;
    char options[2 * sizeof(struct options)];
    snprintf(options, sizeof(options), "%s -DPANELS=%d -DSTEP=%d%s",
             gemm_tile_options(&gemm, tiling, most).text, tiling.panels, step / 4,
             gemm_follow_count(&gemm));
    const struct dispatch dispatch = {
        .program = dot_program(&gemm, dot, "linear/gemm_dot.cl", options, plan),
        .kernel = "gemm_dot",
        .global = {8 * divide_up(p->columns, 32 * (int64_t)tiling.panels),
                   gemm_tiles_down(&gemm, tiling) << tiling.log_parts},
        .local = {8, tiling.group_rows}};
    const struct weight_layout layout = {.panel = 32,
                                         .column_multiple = 32 * tiling.panels,
                                         .depth_multiple = multiple,
                                         .taps = p->kernel_height * p->kernel_width};
    launch(&gemm, dot, layout, dispatch, plan);
}

static void lower_on_dot(const void *job, struct plan *plan)
{
    gemm_lower_dot(*(const struct gemm *)job,
                   (struct tiling){.rows = 4, .panels = 1, .group_rows = 8},
                   *(const struct dot *)plan_parameters(plan), plan);
}

static void lower_tile(const void *job, struct plan *plan)
{
    gemm_lower_dot(*(const struct gemm *)job, *(const struct tiling *)plan_parameters(plan),
                   plan->dialect.dot, plan);
}

static bool is_one_row(const void *job, const struct plan *plan)
{
    return gemm_is_integer(job, plan) && ((const struct gemm *)job)->product.rows == 1;
}

static bool has_small_patches(const void *job, const struct plan *plan)
{
    const struct gemm *gemm = job;
    const struct product *p = &gemm->product;
    return gemm_is_integer(job, plan) && gemm->linear->batches == 1 && p->channels < 4 &&
           gemm->gather && p->kernel_width <= 7 && p->kernel_height <= 7;
}

static void lower_patches(const void *job, struct plan *plan)
{
    enum { ITEMS_PER_UNIT = 512, MAX_FOURS = 16 };
    struct gemm gemm = *(const struct gemm *)job;
    struct product *p = &gemm.product;
    const struct dot dot = plan->dialect.dot;
    const int64_t fours = divide_up(p->columns, 4);
    const int64_t across =
        clamp64((int64_t)plan->device.compute_units * ITEMS_PER_UNIT / max64(p->rows, 1),
                divide_up(fours, MAX_FOURS), divide_up(fours, 2));
    p->column_tiles = (int32_t)max64(divide_up(fours, max64(across, 1)), 1);
    char options[64];
    snprintf(options, sizeof(options), "-DKERNEL_HEIGHT=%d -DKERNEL_WIDTH=%d -DCHANNELS=%d",
             p->kernel_height, p->kernel_width, p->channels);
    const struct dispatch dispatch = {
        .program = dot_program(&gemm, dot, "linear/gemm_patch.cl", options, plan),
        .kernel = "gemm_patch",
        .global = {p->rows, divide_up(fours, p->column_tiles)},
        .local = {plan_set_group_size(plan, 64)}};
    const struct weight_layout layout = {
        .panel = 4, .column_multiple = 4, .depth_multiple = 4, .taps = 1};
    launch(&gemm, dot, layout, dispatch, plan);
}

static bool lacks_signed_dot(const void *job, const struct plan *plan)
{
    (void)job;
    return needs_mixed_dot(plan->device.gpu);
}

const struct variant variant_gemm_vector = {
    .name = "gemm.vector",
    .group_size = 16,
    .fits = is_one_row,
    .rank = 80,
    .lower = lower_tile,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct tiling){.rows = 1, .panels = 1, .group_rows = 32},
};

const struct variant variant_gemm_patches = {
    .name = "gemm.patches",
    .fits = has_small_patches,
    .rank = 48,
    .lower = lower_patches,
    .settings = GROUP_SETTINGS,
};

const struct variant variant_gemm_dot_qcom = {
    .name = "gemm.dot_qcom",
    .features = FEATURE_DOT_QCOM,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 45,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_QCOM,
};

const struct variant variant_gemm_dot_arm_accumulate = {
    .name = "gemm.dot_arm_accumulate",
    .features = FEATURE_DOT_ARM_ACCUMULATE,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 40,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_ARM_ACCUMULATE,
};

const struct variant variant_gemm_dot_khr_mixed = {
    .name = "gemm.dot_khr_mixed",
    .features = FEATURE_DOT_KHR,
    .group_size = 8,
    .fits = gemm_is_integer,
    .pays = lacks_signed_dot,
    .rank = 37,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_KHR_MIXED,
};

const struct variant variant_gemm_dot_khr = {
    .name = "gemm.dot_khr",
    .features = FEATURE_DOT_KHR,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 35,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_KHR,
};

const struct variant variant_gemm_dot_arm = {
    .name = "gemm.dot_arm",
    .features = FEATURE_DOT_ARM,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 30,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_ARM,
};

const struct variant variant_gemm_dot_plain = {
    .name = "gemm.dot_plain",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 20,
    .lower = lower_on_dot,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct dot)DOT_PLAIN,
};

// Other tiles on the device's best dot product.
const struct variant variant_gemm_tile_2x4 = {
    .name = "gemm.tile_2x4",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 11,
    .lower = lower_tile,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct tiling){.rows = 2, .panels = 1, .group_rows = 4},
};

const struct variant variant_gemm_tile_4x8 = {
    .name = "gemm.tile_4x8",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 10,
    .lower = lower_tile,
    .settings = TILING_SETTINGS,
    .parameters = &(const struct tiling){.rows = 4, .panels = 2, .group_rows = 8},
};
