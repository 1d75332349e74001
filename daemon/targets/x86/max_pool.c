// Max pooling by whole rows, on AVX2.
#include "daemon/ops/tensor/pool.h"
#include "daemon/targets/features.h"

// Longer rows would hold up other clients.
enum { MAX_ROW_READS = 1 << 20 };

static bool fits(const void *job, const struct plan *plan)
{
    const struct pool_args *args = &((const struct pool_job *)job)->args;
    return args->function == POOL_MAX && !args->is_half &&
           args->channels >= (pools_floats(job, plan) ? 8 : 16) &&
           (int64_t)args->output[1] * args->channels <= MAX_ROW_READS / pool_terms(args);
}

static void lower(const void *job, struct plan *plan)
{
    const struct pool_job *pooling = job;
    const struct pool_args *args = &pooling->args;
    const int64_t rows = tensor_elements(pooling->output) / args->channels / args->output[1];
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = tensor_program(plan, "x86/max_pool.cl"),
            .kernel = pools_floats(job, plan) ? "max_pool_float_rows" : "max_pool_byte_rows",
            .args = ARGS(READS(pooling->input), WRITES(pooling->output->buffer), VALUE(*args)),
            .global = {(size_t)rows, 1, 1},
            .local = {1}});
}

const struct variant variant_pool_x86_avx2 = {
    .name = "pool.x86_avx2",
    .features = FEATURE_X86_AVX2,
    .fits = fits,
    .rank = 90,
    .lower = lower,
};
