// Depthwise convolution on x86: on 16-bit operands, on bytes with AVX-512 VNNI, and on floats.
#include "daemon/ops/linear/depthwise_segments.h"
#include "daemon/targets/features.h"

static void lower(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const struct depthwise d = depthwise_of(job, SEGMENT_CHANNELS, true);
    const struct stage_setup stage = stage_plan(linear, plan);
    const program_id program = plan_program(
        plan, "x86/depthwise.cl",
        "%s -DSIZE=%d -DSTRIDE=%d -DUNSIGNED_INPUT=%d -DSEGMENT=%d -DMULTIPLIED=%d",
        lane_options(plan, linear, &stage, 8, linear->columns).text, d.kernel_width, d.stride_x,
        linear->input->dtype == DTYPE_QASYMM8, SEGMENT, d.output_channels > d.channels);
    segments_launch(job, d, stage, program, "depthwise_x86", 0, plan);
}

static bool fits_bytes(const void *job, const struct plan *plan)
{
    (void)plan;
    return segments_cover(job) &&
           dtype_info(((const struct convolution *)job)->linear.output->dtype)->size == 1;
}

static bool fits_vectors(const void *job, const struct plan *plan)
{
    return fits_bytes(job, plan) &&
           ((const struct convolution *)job)->input.channels >= SEGMENT_CHANNELS;
}

static void lower_bytes(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const struct depthwise d = depthwise_of(job, SEGMENT_CHANNELS, true);
    const struct stage_setup stage = stage_plan(linear, plan);
    const program_id program = plan_program(
        plan, "x86/depthwise_bytes.cl",
        "%s -DSIZE=%d -DSTRIDE=%d -DWEIGHT_ZERO_POINT=%d -DFEW_CHANNELS=%d -DSEGMENT=%d",
        lane_options(plan, linear, &stage, 16, linear->columns).text, d.kernel_width, d.stride_x,
        has_weight_zero_point(linear), d.channels < SEGMENT_CHANNELS, SEGMENT);
    segments_launch(job, d, stage, program, "depthwise_x86_bytes",
                    zero_point_for(linear->input, true), plan);
}

static bool fits_floats(const void *job, const struct plan *plan)
{
    (void)plan;
    return segments_cover(job) && depthwise_tiles(job) &&
           ((const struct convolution *)job)->linear.input->dtype == DTYPE_F32;
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const int lanes = plan->dialect.float_lanes;
    const struct depthwise d = depthwise_of(job, lanes, false);
    const program_id program =
        plan_program(plan, "x86/depthwise_floats.cl", "%s -DSIZE=%d -DSTRIDE=%d -DSEGMENT=%d",
                     lane_options(plan, linear, NULL, lanes, linear->columns).text, d.kernel_width,
                     d.stride_x, SEGMENT);
    depthwise_launch(job,
                     (struct depthwise_launch){
                         .geometry = d,
                         .layout = {.panel = lanes},
                         .dispatch = segments_dispatch(&d, program, "depthwise_x86_floats")},
                     plan);
}

const struct variant variant_depthwise_x86_floats = {
    .name = "depthwise.x86_floats",
    .features = FEATURE_X86_AVX2,
    .fits = fits_floats,
    .rank = 90,
    .lower = lower_floats,
};

const struct variant variant_depthwise_x86_bytes = {
    .name = "depthwise.x86_bytes",
    .features = FEATURE_X86_VNNI,
    .fits = fits_bytes,
    .rank = 91,
    .lower = lower_bytes,
};

const struct variant variant_depthwise_x86_avx2 = {
    .name = "depthwise.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits_vectors,
    .rank = 90,
    .lower = lower,
};
