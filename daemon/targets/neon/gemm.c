// The integer product on NEON. A variant's parameter is whether it uses sdot.
#include "daemon/ops/linear/gemm.h"
#include "daemon/targets/features.h"

static void lower(const void *job, struct plan *plan)
{
    static const int blocks_per_core[] = {4, 1, 16};
    enum { BLOCK_BYTES = 128 << 10, MAX_BLOCK_ROWS = 256 };
    const bool uses_dot = *(const bool *)plan_parameters(plan);
    struct gemm gemm = *(const struct gemm *)job;
    struct product *p = &gemm.product;
    gemm_pad_channels(&gemm, 4, plan);
    const int64_t across = divide_up(p->columns, 16);
    const int64_t wanted_down =
        divide_up((int64_t)plan->device.compute_units * blocks_per_core[plan->setting],
                  across * gemm.linear->batches);
    p->block_rows = (int32_t)round_up(
        clamp64(min64(p->rows / wanted_down, BLOCK_BYTES / p->depth), 1, MAX_BLOCK_ROWS), 4);
    const struct dispatch dispatch = {
        .program = plan_program(
            plan, "neon/gemm.cl", "%s -DNEON -DSDOT=%d -DGATHER=%d -DFLIP=%#x -DROW_SUMS=%d%s",
            lane_options(plan, gemm.linear, &gemm.stage, 4, 1).text, uses_dot, gemm.gather, p->flip,
            has_weight_zero_point(gemm.linear), gemm_follow_count(&gemm)),
        .kernel = "gemm_neon",
        .global = {across, divide_up(p->rows, p->block_rows)},
        .local = {1}};
    const struct weight_layout layout = {16,
                                         uses_dot ? 4 : 2,
                                         16,
                                         4,
                                         signed_zero_point(gemm.linear->input),
                                         .taps = p->kernel_height * p->kernel_width};
    gemm_launch(&gemm, plan, layout, dispatch, READS(gemm_padding(&gemm, plan)));
}

const struct variant variant_gemm_neon_dot = {
    .name = "gemm.neon_dot",
    .features = FEATURE_NEON_DOT,
    .fits = gemm_is_integer,
    .rank = 91,
    .lower = lower,
    .settings = 2,
    .parameters = &(const bool){true},
};

const struct variant variant_gemm_neon = {
    .name = "gemm.neon",
    .features = FEATURE_NEON,
    .fits = gemm_is_integer,
    .rank = 90,
    .lower = lower,
    .settings = 2,
    .parameters = &(const bool){false},
};
