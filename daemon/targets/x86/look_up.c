// A table of bytes on AVX-512.
#include "daemon/ops/tensor/unary.h"
#include "daemon/targets/features.h"

enum { RUN = 16 << 10 };

static void lower(const void *job, struct plan *plan)
{
    look_up_launch(
        job, RUN,
        (struct dispatch){.program = plan_program(plan, "x86/look_up.cl", "-DX86 -DLANES=16"),
                          .kernel = "look_up_x86",
                          .local = {1}},
        plan);
}

const struct variant variant_unary_x86_avx512 = {
    .name = "unary.x86_avx512",
    .features = FEATURE_X86_AVX512,
    .fits = maps_bytes,
    .rank = 90,
    .lower = lower,
};
