#include "daemon/ops/linear/gemm_dot.h"

void gemm_lower_dot(struct gemm gemm, struct dot_tile tile, struct plan *plan)
{
    gemm_pad_rows(&gemm, plan);
    const struct product *p = &gemm.product;
    int group_rows = 1;
    while (group_rows < tile.group_rows && 16 * (size_t)group_rows <= plan->device.max_group_size)
        group_rows *= 2;
    const int split = tile.splits_depth ? group_rows : 1;
    const struct dispatch dispatch = {
        .program = plan_program(
            plan, "linear/gemm_dot.cl",
            "%s -DGATHER=%d -DGRANULE=%d -DROWS=%d -DQUADS=%d -DSPLIT=%d -DROW_SUMS=%d %s",
            lane_options(plan, gemm.linear, &gemm.stage, 4, p->columns).text, gemm.gather,
            gemm_granule(&gemm), tile.rows, tile.quads, split, has_weight_zero_point(gemm.linear),
            tile.dot_option ?: plan->dialect.dot_option),
        .kernel = "gemm_dot",
        .global = {8 * divide_up(p->columns, 32 * (int64_t)tile.quads),
                   divide_up(p->rows, tile.rows) * split},
        .local = {8, group_rows}};
    const struct weight_layout layout = {32, 4, 32 * tile.quads, 16,
                                         signed_zero_point(gemm.linear->input)};
    gemm_launch(&gemm, plan, layout, dispatch, NO_ARG);
}

static void lower_tile(const void *job, struct plan *plan)
{
    gemm_lower_dot(*(const struct gemm *)job, *(const struct dot_tile *)plan_parameters(plan),
                   plan);
}

static bool is_one_row(const void *job, const struct plan *plan)
{
    return gemm_is_integer(job, plan) && ((const struct gemm *)job)->product.rows == 1;
}

static void lower_vector(const void *job, struct plan *plan)
{
    const struct dot_tile tile = {
        .rows = 1, .quads = 1, .group_rows = plan->device.is_cpu ? 8 : 32, .splits_depth = true};
    gemm_lower_dot(*(const struct gemm *)job, tile, plan);
}

const struct variant variant_gemm_vector = {
    .name = "gemm.vector",
    .group_size = 16,
    .fits = is_one_row,
    .rank = 80,
    .lower = lower_vector,
};

const struct variant variant_gemm_dot_arm_accumulate = {
    .name = "gemm.dot_arm_accumulate",
    .features = FEATURE_DOT_ARM_ACCUMULATE,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 40,
    .lower = lower_tile,
    .parameters =
        &(const struct dot_tile){
            .rows = 4, .quads = 1, .group_rows = 8, .dot_option = "-DDOT_ARM_ACCUMULATE"},
};

const struct variant variant_gemm_dot_khr = {
    .name = "gemm.dot_khr",
    .features = FEATURE_DOT_KHR,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 35,
    .lower = lower_tile,
    .parameters =
        &(const struct dot_tile){.rows = 4, .quads = 1, .group_rows = 8, .dot_option = "-DDOT_KHR"},
};

const struct variant variant_gemm_dot_arm = {
    .name = "gemm.dot_arm",
    .features = FEATURE_DOT_ARM,
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 30,
    .lower = lower_tile,
    .parameters =
        &(const struct dot_tile){.rows = 4, .quads = 1, .group_rows = 8, .dot_option = "-DDOT_ARM"},
};

const struct variant variant_gemm_dot_plain = {
    .name = "gemm.dot_plain",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 20,
    .lower = lower_tile,
    .parameters =
        &(const struct dot_tile){.rows = 4, .quads = 1, .group_rows = 8, .dot_option = ""},
};

// Other tiles on the device's best dot product, for the tuner.
const struct variant variant_gemm_tile_2x4 = {
    .name = "gemm.tile_2x4",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 11,
    .lower = lower_tile,
    .parameters = &(const struct dot_tile){.rows = 2, .quads = 1, .group_rows = 4},
};

const struct variant variant_gemm_tile_4x8 = {
    .name = "gemm.tile_4x8",
    .group_size = 8,
    .fits = gemm_is_integer,
    .rank = 10,
    .lower = lower_tile,
    .parameters = &(const struct dot_tile){.rows = 4, .quads = 2, .group_rows = 8},
};
