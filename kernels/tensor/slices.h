// A work-item that copies slices takes a run of units in one slice of the output.
#pragma once

#include "kernels/tensor/chunks.h"
#include "kernels/tensor/picks.h"

#define OWN_SLICE(slices) ((uint)get_global_id(0) / (slices).runs_per_slice)

// A negative source gives the zero point.
INLINE void copy_slice(global uchar *output, global const uchar *input, int source,
                       const struct slices *slices)
{
    uint slice = OWN_SLICE(*slices);
    int first = ((uint)get_global_id(0) - slice * slices->runs_per_slice) * slices->run;
    int count = min(slices->run, slices->width - first), to = slice * slices->width + first;
    if (source < 0)
        fill_units(output, to, count, slices->unit, (uint2)slices->fill);
    else
        copy_units(output, to, input, source * slices->width + first, 1, count, slices->unit);
}
