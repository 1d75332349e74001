// Depthwise convolution on AVX2.
#include "daemon/ops/linear/depthwise_segments.h"
#include "daemon/targets/features.h"

static void lower(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const struct depthwise d = depthwise_of(job, SEGMENT_CHANNELS, true);
    const struct stage_setup stage = stage_plan(linear, plan);
    const program_id program = plan_program(
        plan, "x86/depthwise.cl", "%s -DSIZE=%d -DSTRIDE=%d -DUNSIGNED_INPUT=%d -DSEGMENT=%d",
        lane_options(plan, linear, &stage, 8, linear->columns).text, d.kernel_width, d.stride_x,
        linear->input->dtype == DTYPE_QASYMM8, SEGMENT);
    segments_launch(job, d, stage, program, "depthwise_x86", 0, plan);
}

const struct variant variant_depthwise_x86_avx2 = {
    .name = "depthwise.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = segments_fit,
    .rank = 90,
    .lower = lower,
};
