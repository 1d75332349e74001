#include "daemon/ops/linear/depthwise_segments.h"

enum { MAX_COLUMNS = 1 << 14 }; // a work-item takes them all

bool segments_cover(const struct convolution *convolution)
{
    return depthwise_is_square(convolution) && convolution->linear.columns <= MAX_COLUMNS &&
           tensor_elements(convolution->linear.input);
}

bool segments_fit(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct linear *linear = &((const struct convolution *)job)->linear;
    return segments_cover(job) && depthwise_tiles(job) && linear->columns >= SEGMENT_CHANNELS &&
           dtype_info(linear->output->dtype)->size == 1;
}

struct dispatch segments_dispatch(const struct depthwise *d, program_id program, const char *kernel)
{
    return (struct dispatch){
        .program = program,
        .kernel = kernel,
        .global = {depthwise_tile_count(d->output_width, SEGMENT, d->dilation_x), d->output_height},
        .local = {1}};
}

void segments_launch(const struct convolution *convolution, struct depthwise d,
                     struct stage_setup stage, program_id program, const char *kernel,
                     int zero_point, struct plan *plan)
{
    const struct depthwise_launch launch = {
        .geometry = d,
        .stage = stage,
        .layout = {SEGMENT_CHANNELS * d.vectors, 1, SEGMENT_CHANNELS, 1, zero_point, .taps = 1},
        .dispatch = segments_dispatch(&d, program, kernel)};
    depthwise_launch(convolution, launch, plan);
}
