// The softmax of short rows of bytes, on AVX-512.
#include "daemon/ops/tensor/softmax.h"

#include "daemon/targets/features.h"

enum { ROWS_EACH = 256 };

static void lower(const void *job, struct plan *plan)
{
    const struct byte_softmax s = byte_softmax_of(job, plan);
    plan_dispatch(
        plan, (struct dispatch){.program = plan_program(plan, "x86/softmax.cl", "-DX86 -DLANES=16"),
                                .kernel = "softmax_x86",
                                .args = ARGS(READS(s.input), READS(s.table), READS(s.map),
                                             WRITES(s.output), INT(s.rows), INT(s.depth),
                                             INT(s.flip), INT(ROWS_EACH), INT(s.map != 0)),
                                .global = {divide_up(s.rows, ROWS_EACH), 1, 1},
                                .local = {1}});
}

const struct variant variant_softmax_x86_avx512 = {
    .name = "softmax.x86_avx512",
    .features = FEATURE_X86_AVX512,
    .fits = softmax_has_short_rows,
    .rank = 90,
    .lower = lower,
};
