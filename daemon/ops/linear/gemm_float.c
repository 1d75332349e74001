// The product of F32 or F16 matrices.
#include "daemon/ops/linear/gemm.h"

static bool fits(const void *job, const struct plan *plan)
{
    return !gemm_is_integer(job, plan);
}

static void lower(const void *job, struct plan *plan)
{
    struct gemm gemm = *(const struct gemm *)job;
    struct product *p = &gemm.product;
    int lanes = plan->dialect.lanes, rows = plan->device.is_cpu ? 8 : 4;
    program_id program = plan_program(plan, "linear/gemm_float.cl", "%s -DROWS=%d",
                                      lane_options(plan, gemm.linear, NULL, lanes, 0).text, rows);
    buffer_id packed = pack_reals(plan, gemm.linear, program, lanes);
    struct real_range range = stage_real_range(gemm.linear);
    const int64_t work = (int64_t)p->depth * 12;
    p->column_tiles = (int32_t)divide_up(p->columns, lanes);
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = "gemm_float",
                  .args = ARGS(WRITES(gemm.output), READS(gemm.input), READS(packed), VALUE(*p),
                               VALUE(range)),
                  .global = {divide_up(p->rows, rows) * p->column_tiles, 1, gemm.linear->batches},
                  .local = {plan_group_size(plan, plan->device.is_cpu ? 4 : 64, work)},
                  .work = work});
}

const struct variant variant_gemm_floats = {.name = "gemm.floats", .fits = fits, .lower = lower};
