// Transposes of bytes on AVX2.
#include "daemon/ops/linear/layout.h"
#include "daemon/targets/features.h"

static bool fits(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct transposition *t = job;
    return t->element_bytes == 1 && min64(t->rows, t->columns) >= MIN_SQUARE_SIDE;
}

static void lower(const void *job, struct plan *plan)
{
    enum { SIDE = 64 };
    const struct transposition *t = job;
    const struct dispatch dispatch = {
        .program = plan_program(plan, "x86/layout.cl", "-DX86 -DSIDE=%d", SIDE),
        .kernel = "transpose_planes_x86",
        .global = {divide_up(t->columns, SIDE), divide_up(t->rows, SIDE)},
        .local = {1}};
    layout_launch(t, dispatch, plan);
}

const struct variant variant_layout_x86_avx2 = {
    .name = "layout.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
