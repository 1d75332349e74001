// scatter_update. Each slice first learns the last pick that names it, so the order of the
// work-items does not matter.
#include "kernels/tensor/slices.h"

kernel void clear_claims(global int *claims, int count)
{
    if (get_global_id(0) < (size_t)count)
        claims[get_global_id(0)] = -1;
}

kernel void claim_slices(global const uchar *indices, global int *claims, struct picks picks)
{
    if (get_global_id(0) >= (size_t)picks.count)
        return;
    int slice = picked_slice(indices, get_global_id(0), &picks);
    if (slice >= 0)
        atomic_max(claims + slice, (int)get_global_id(0));
}

kernel void update_slices(global const uchar *input, global const uchar *updates,
                          global const int *claims, global uchar *output, struct slices slices)
{
    if (get_global_id(0) >= (size_t)slices.items)
        return;
    int slice = OWN_SLICE(slices), pick = claims[slice];
    copy_slice(output, pick < 0 ? input : updates, pick < 0 ? slice : pick, &slices);
}
