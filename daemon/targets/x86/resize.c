// Bilinear resizing of bytes by whole rows, on AVX2.
#include "daemon/ops/tensor/resize.h"
#include "daemon/targets/features.h"

// Work-groups of longer rows would hold up other clients.
enum { MAX_ROW_BYTES = 1 << 15 };

static bool fits(const void *job, const struct plan *plan)
{
    const int64_t *dims = ((const struct node *)job)->outputs[0]->shape.dims;
    return reads_integers(job, plan) && dims[3] >= CHUNK && dims[2] * dims[3] <= MAX_ROW_BYTES;
}

static void lower(const void *job, struct plan *plan)
{
    resize_launch(job, plan, "x86/resize.cl",
                  resizes_unsigned(job, plan) ? "bilinear_unsigned_rows" : "bilinear_signed_rows",
                  1, 0);
}

const struct variant variant_resize_bilinear_x86_avx2 = {
    .name = "resize_bilinear.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
