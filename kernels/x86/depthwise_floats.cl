// An item takes a SEGMENT of one output row.
#define FINISH_FILTER finish_reals
#include "kernels/x86/float_walk.h"

__kernel void depthwise_x86_floats(__global float *restrict output,
                                   const __global float *restrict input,
                                   const __global values *weights, const __global int *unused,
                                   struct depthwise d, struct real_stage stage,
                                   const __global int *wanted)
{
    if (is_past_count(d, wanted))
        return;
    const int output_y = get_global_id(1), image = get_global_id(2);
    const int first_x = first_of_tile(get_global_id(0), SEGMENT, d.dilation_x);
    output += ((image * d.output_height + output_y) * d.output_width + first_x) * d.channels;
    filter_segment(output, input + image * d.height * d.width * d.channels, weights, first_x,
                   output_y, outputs_of_tile(first_x, SEGMENT, d), d, stage);
}
