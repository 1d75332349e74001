// The output stage alone, to be counted: the loop's length with it, less that without.
#include "kernels/linear/requantize.h"

__kernel void stage_alone(__global int4 *sums, const __global int *table, struct stage stage,
                          int count)
{
    struct channels channels = load_channels(table, 4 * get_global_id(0), stage);
    for (sums += get_global_id(0); count; count--, sums += 64)
        *sums = WITH_STAGE ? requantize(*sums, channels, stage) : ~*sums;
}
