// The arg max of short rows of bytes, on AVX2.
#include "daemon/ops/tensor/arg_max.h"
#include "daemon/targets/features.h"

// Sharing a row no longer than this in a team costs a CPU more than it saves.
enum { SHORT_ROW_BYTES = 4096 };

static bool fits(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct arg_max *a = job;
    return a->storage != STORAGE_F32 && a->storage != STORAGE_S32 && a->inner == 1 &&
           a->depth >= CHUNK && a->depth <= SHORT_ROW_BYTES;
}

static void lower(const void *job, struct plan *plan)
{
    const struct arg_max *a = job;
    dispatch_items(plan, "x86/arg_max.cl", "arg_max_short_rows", a->rows,
                   ARGS(READS(a->input), WRITES(a->output), INT(a->rows), INT(a->depth),
                        INT(a->flip), INT(a->is_wide)));
}

const struct variant variant_arg_max_x86_avx2 = {
    .name = "arg_max.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
