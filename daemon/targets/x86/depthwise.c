// Depthwise convolution on AVX2.
#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/targets/features.h"

enum {
    CHANNELS = 16, // in a vector
    // Output pixels whose inputs stay in the first cache from one vector of channels to the next.
    SEGMENT = 32,
    MAX_COLUMNS = 1 << 14, // a work-item takes them all
};

static bool fits(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct linear *linear = &((const struct convolution *)job)->linear;
    return depthwise_tiles(job) && !linear_is_float(linear) && linear->columns >= CHANNELS &&
           linear->columns <= MAX_COLUMNS && tensor_elements(linear->input) &&
           dtype_info(linear->output->dtype)->size == 1;
}

static void lower(const void *job, struct plan *plan)
{
    const struct linear *linear = &((const struct convolution *)job)->linear;
    const struct depthwise d = depthwise_of(job, CHANNELS, true);
    const struct stage_setup stage = stage_plan(linear, plan);
    const struct dispatch dispatch = {
        .program = plan_program(
            plan, "x86/depthwise.cl", "%s -DSIZE=%d -DSTRIDE=%d -DUNSIGNED_INPUT=%d -DSEGMENT=%d",
            lane_options(plan, linear, &stage, 8, linear->columns).text, d.kernel_width, d.stride_x,
            linear->input->dtype == DTYPE_QASYMM8, SEGMENT),
        .kernel = "depthwise_x86",
        .global = {depthwise_tile_count(d.output_width, SEGMENT, d.dilation_x), d.output_height},
        .local = {1}};
    const struct weight_layout layout = {CHANNELS * d.vectors, 1, CHANNELS, 1, 0, .taps = 1};
    depthwise_launch(job,
                     (struct depthwise_launch){
                         .geometry = d, .stage = stage, .layout = layout, .dispatch = dispatch},
                     plan);
}

const struct variant variant_depthwise_x86_avx2 = {
    .name = "depthwise.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
