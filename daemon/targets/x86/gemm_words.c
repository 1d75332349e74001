// The products of kernels/x86/words.h: of floats, and of bytes with AVX-512 VNNI.
#include "daemon/targets/features.h"
#include "daemon/targets/x86/blocks.h"

enum { BYTE_LANES = 16 };

static int tile_rows(int lanes)
{
    return lanes / 2;
}

// How many tiles of rows a block can hold.
static int64_t tiles_held(const struct gemm *gemm, int lanes)
{
    const int64_t row_bytes =
        round_up(gemm->linear->depth * dtype_info(gemm->linear->input->dtype)->size, 4);
    return min64(WORD_BLOCK_BYTES / row_bytes, WORD_BLOCK_ROWS) / tile_rows(lanes);
}

static struct blocks divide(struct gemm *gemm, int lanes, const struct plan *plan)
{
    return blocks_of(gemm, plan, tile_rows(lanes), tiles_held(gemm, lanes) * tile_rows(lanes));
}

static bool fits_bytes(const void *job, const struct plan *plan)
{
    return gemm_is_integer(job, plan) && tiles_held(job, BYTE_LANES);
}

static void lower_bytes(const void *job, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const struct linear *linear = gemm->linear;
    struct product *p = &gemm->product;
    const struct blocks blocks = divide(gemm, BYTE_LANES, plan);
    p->flip = flip_for(linear->input, true);
    const struct dispatch dispatch = {
        .program =
            plan_program(plan, "x86/gemm_bytes.cl", "%s -DGATHER=%d -DROW_SUMS=%d%s",
                         lane_options(plan, linear, &gemm->stage, BYTE_LANES, p->columns).text,
                         gemm->gather, has_weight_zero_point(linear), gemm_follow_count(gemm)),
        .kernel = "gemm_x86_bytes",
        .global = {divide_up(p->rows, blocks.rows) * p->column_tiles, 1},
        .local = {1}};
    const struct weight_layout layout = {
        BYTE_LANES,           4, BYTE_LANES, 4, zero_point_for(linear->input, true), .taps = 1,
        .skips_padding = true};
    gemm_launch(gemm, plan, layout, dispatch, VALUE(blocks));
}

static bool fits_floats(const void *job, const struct plan *plan)
{
    const struct gemm *gemm = job;
    return gemm->linear->input->dtype == DTYPE_F32 && tiles_held(gemm, plan->dialect.float_lanes);
}

static void lower_floats(const void *job, struct plan *plan)
{
    struct gemm own = *(const struct gemm *)job, *gemm = &own;
    const struct linear *linear = gemm->linear;
    const struct tensor *addend = linear->residual.addend;
    struct product *p = &gemm->product;
    const int lanes = plan->dialect.float_lanes;
    const struct blocks blocks = divide(gemm, lanes, plan);
    gemm_count_bytes(gemm);
    p->padded_depth = p->depth;
    p->padded_columns = (int32_t)round_up(p->columns, lanes);
    const program_id program =
        plan_program(plan, "x86/gemm_floats.cl", "%s -DGATHER=%d -DEPILOGUE%s",
                     lane_options(plan, linear, NULL, lanes, p->columns).text, gemm->gather,
                     gemm_follow_count(gemm));
    const buffer_id packed = pack_reals(plan, linear, program, lanes, sizeof(float));
    const struct real_stage stage = stage_for_reals(linear);
    const struct real_epilogue epilogue = stage_real_epilogue(linear);
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = "gemm_x86_floats",
                  .args = ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed), VALUE(*p),
                               VALUE(stage), VALUE(blocks), READS(addend ? addend->buffer : 0),
                               READS(linear->slopes), VALUE(epilogue), gemm_count_arg(gemm)),
                  .global = {divide_up(p->rows, blocks.rows) * p->column_tiles, 1, linear->batches},
                  .local = {1}});
}

const struct variant variant_gemm_x86_bytes = {
    .name = "gemm.x86_bytes",
    .features = FEATURE_X86_VNNI,
    .fits = fits_bytes,
    .rank = 93,
    .lower = lower_bytes,
    .settings = BLOCK_SETTINGS,
};

const struct variant variant_gemm_x86_floats = {
    .name = "gemm.x86_floats",
    .features = FEATURE_X86_AVX2,
    .fits = fits_floats,
    .rank = 90,
    .lower = lower_floats,
    .settings = BLOCK_SETTINGS,
};
