// A table of bytes on AVX-512.
#include "daemon/ops/tensor/unary.h"
#include "daemon/targets/features.h"

enum { RUN = 16 << 10 };

static bool fits(const void *job, const struct plan *plan)
{
    return maps_bytes(job, plan) && unary_shape(job, RUN).rank <= 2;
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = ((const struct unary *)job)->node;
    const struct broadcast shape = unary_shape(job, RUN);
    const struct spacing from = {shape.operands[0].start, shape.operands[0].stride[1]},
                         to = {shape.output.start, shape.output.stride[1]};
    const int rows = shape.items / shape.runs_per_row,
              rows_each = (int)divide_up(RUN, shape.size[0]);
    plan_dispatch(plan,
                  (struct dispatch){
                      .program = plan_program(plan, "x86/look_up.cl", "-DX86 -DLANES=16"),
                      .kernel = "look_up_x86",
                      .args = ARGS(READS(node->inputs[0]->buffer), READS(unary_table(job, plan)),
                                   WRITES(node->outputs[0]->buffer), VALUE(from), VALUE(to),
                                   INT(rows), INT(shape.size[0]), INT(rows_each), INT(RUN)),
                      .global = {shape.runs_per_row, divide_up(rows, rows_each), 1},
                      .local = {1}});
}

const struct variant variant_unary_x86_avx512 = {
    .name = "unary.x86_avx512",
    .features = FEATURE_X86_AVX512,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
