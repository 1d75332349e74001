#include "daemon/ops/linear/depthwise_segments.h"

enum { MAX_COLUMNS = 1 << 14 }; // a work-item takes them all

bool segments_fit(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct linear *linear = &((const struct convolution *)job)->linear;
    return depthwise_tiles(job) && !linear_is_float(linear) &&
           linear->columns >= SEGMENT_CHANNELS && linear->columns <= MAX_COLUMNS &&
           tensor_elements(linear->input) && dtype_info(linear->output->dtype)->size == 1;
}

void segments_launch(const struct convolution *convolution, struct depthwise d,
                     struct stage_setup stage, program_id program, const char *kernel,
                     int zero_point, struct plan *plan)
{
    const struct depthwise_launch launch = {
        .geometry = d,
        .stage = stage,
        .layout = {SEGMENT_CHANNELS * d.vectors, 1, SEGMENT_CHANNELS, 1, zero_point, .taps = 1},
        .dispatch = {.program = program,
                     .kernel = kernel,
                     .global = {depthwise_tile_count(d.output_width, SEGMENT, d.dilation_x),
                                d.output_height},
                     .local = {1}}};
    depthwise_launch(convolution, launch, plan);
}
