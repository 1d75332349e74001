// The product of F32 or F16 matrices.
#include "daemon/ops/linear/gemm.h"

static bool fits(const void *job, const struct plan *plan)
{
    return !gemm_is_integer(job, plan);
}

static bool fits_halves(const void *job, const struct plan *plan)
{
    const struct gemm *gemm = job;
    return plan->options.in_half && gemm->linear->input->dtype == DTYPE_F16 &&
           gemm->product.channels % 2 == 0;
}

static struct tiling tiling_for(const struct gemm *gemm, const struct plan *plan)
{
    enum { MANY_ITEMS = 1024 };
    const bool is_cpu = plan->device.is_cpu;
    if (gemm->product.rows == 1)
        return (struct tiling){.rows = 1, .panels = 1, .group_rows = is_cpu ? 1 : 32};
    // Where adding up parts is cheap, many short ones hide the time that each load takes.
    const int64_t tiles = gemm_tiles_per_unit(gemm, plan, 8, 4);
    if (plan->dialect.fast_local_memory && tiles < 64) {
        const int rows = tiles < 16 || gemm->gather ? 4 : 8;
        return (struct tiling){rows, 1, .group_rows = 128 / rows, .items_per_unit = MANY_ITEMS};
    }
    // A Mali has no registers for more rows, and nor has an Adreno for those of a patch.
    const bool has_room = is_cpu || (!gemm->gather && plan->device.gpu.family != GPU_MALI);
    return (struct tiling){.rows = has_room ? 8 : 4, .panels = 1, .group_rows = is_cpu ? 1 : 8};
}

// A variant's parameter is whether it multiplies in half.
static void lower(const void *job, struct plan *plan)
{
    struct gemm gemm = *(const struct gemm *)job;
    struct product *p = &gemm.product;
    const bool is_cpu = plan->device.is_cpu;
    const bool in_half = *(const bool *)plan_parameters(plan);
    const int lanes = in_half ? 4 : lanes_for(plan, gemm.linear), packed_size = in_half ? 2 : 4;
    const struct tiling most = gemm_set_tiling(tiling_for(&gemm, plan), plan);
    struct tiling tiling = gemm_fit_tiling(&gemm, most, 8, plan);
    const struct tensor *addend = gemm.linear->residual.addend;
    const buffer_id slopes = gemm.linear->slopes;
    // Adding up parts takes a Mali's last registers. Shorter steps free enough for another row.
    const bool is_split_on_mali = tiling.log_parts && plan->device.gpu.family == GPU_MALI;
    tiling.rows += is_split_on_mali && !in_half && !gemm.gather && tiling.rows == 4;
    const bool is_tight = is_split_on_mali || gemm_is_tight(&gemm, plan);
    int step = in_half ? 8 : is_cpu ? 1 : is_tight ? 2 : 4;
    while (p->channels % step)
        step /= 2;
    const struct real_epilogue epilogue = stage_real_epilogue(gemm.linear);
    program_id program = plan_program(
        plan, "linear/gemm_float.cl", "%s %s -DSTEP=%d%s%s%s",
        lane_options(plan, gemm.linear, NULL, lanes, p->columns | epilogue.addend_channels).text,
        gemm_tile_options(&gemm, tiling, most).text, step, gemm_follow_count(&gemm),
        addend || slopes ? " -DEPILOGUE" : "", in_half ? " -DHALF_MATH" : "");
    // A CPU's cache likes an item's weights together, and a GPU those of neighbouring items.
    const int panel = is_cpu ? lanes : (int)round_up(max64(p->columns, 1), lanes);
    p->b_row_bytes = (uint32_t)(panel * packed_size);
    buffer_id packed = pack_reals(plan, gemm.linear, program, panel, packed_size);
    const struct real_stage stage = stage_for_reals(gemm.linear);
    const int64_t work = (int64_t)p->depth * 12 >> tiling.log_parts;
    p->column_tiles = (int32_t)divide_up(p->columns, lanes);
    p->log_parts = tiling.log_parts;
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = "gemm_float",
                  .args = ARGS(WRITES(gemm.output), READS(gemm.input), READS(packed), VALUE(*p),
                               VALUE(stage), READS(gemm_padding(&gemm, plan)),
                               READS(addend ? addend->buffer : 0), READS(slopes), VALUE(epilogue),
                               gemm_count_arg(&gemm)),
                  .global = {p->column_tiles, gemm_tiles_down(&gemm, tiling) << tiling.log_parts,
                             gemm.linear->batches},
                  .local = {is_cpu ? plan_group_size(plan, 4, work * tiling.group_rows) : 8,
                            tiling.group_rows},
                  .work = work});
}

const struct variant variant_gemm_floats = {
    .name = "gemm.floats",
    .group_size = 8,
    .fits = fits,
    .lower = lower,
    .settings = TILING_SETTINGS,
    .parameters = &(const bool){false},
};

const struct variant variant_gemm_halves = {
    .name = "gemm.halves",
    .features = FEATURE_HALF,
    .group_size = 8,
    .fits = fits_halves,
    .rank = 10,
    .lower = lower,
    .settings = TILING_SETTINGS,
    .parameters = &(const bool){true},
};
