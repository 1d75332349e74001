// Depthwise convolution on NEON. A variant's parameter is whether it uses sdot.
#include "daemon/ops/linear/depthwise_segments.h"
#include "daemon/targets/features.h"

static void lower(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const struct depthwise d = depthwise_of(job, SEGMENT_CHANNELS, false);
    const struct stage_setup stage = stage_plan(linear, plan);
    const program_id program = plan_program(
        plan, "neon/depthwise.cl",
        "%s -DNEON -DSDOT=%d -DSIZE=%d -DSTRIDE=%d -DSEGMENT=%d -DFLIP=%#x -DWEIGHT_ZERO_POINT=%d",
        lane_options(plan, linear, &stage, 4, 1).text, *(const bool *)plan_parameters(plan),
        d.kernel_width, d.stride_x, SEGMENT, d.flip, has_weight_zero_point(linear));
    segments_launch(job, d, stage, program, "depthwise_neon", signed_zero_point(linear->input),
                    plan);
}

const struct variant variant_depthwise_neon_dot = {
    .name = "depthwise.neon_dot",
    .features = FEATURE_NEON_DOT,
    .fits = segments_fit,
    .rank = 91,
    .lower = lower,
    .parameters = &(const bool){true},
};

const struct variant variant_depthwise_neon = {
    .name = "depthwise.neon",
    .features = FEATURE_NEON,
    .fits = segments_fit,
    .rank = 90,
    .lower = lower,
    .parameters = &(const bool){false},
};
