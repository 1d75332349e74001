// The products of kernels/x86/words.h: of floats, also after a depthwise layer, and of bytes with
// AVX-512 VNNI.
#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/ops/linear/filtered.h"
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

// `more` are the kernel's last three arguments.
static void launch_floats(struct gemm *gemm, struct plan *plan, program_id program,
                          const char *kernel, const struct arg more[3])
{
    const struct linear *linear = gemm->linear;
    const struct tensor *addend = linear->residual.addend;
    struct product *p = &gemm->product;
    const int lanes = plan->dialect.float_lanes;
    const struct blocks blocks = divide(gemm, lanes, plan);
    gemm_count_bytes(gemm);
    p->padded_depth = p->depth;
    p->padded_columns = (int32_t)round_up(p->columns, lanes);
    const buffer_id packed = pack_reals(plan, linear, program, lanes, sizeof(float));
    const struct real_stage stage = stage_for_reals(linear);
    const struct real_epilogue epilogue = stage_real_epilogue(linear);
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = kernel,
                  .args = ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed), VALUE(*p),
                               VALUE(stage), VALUE(blocks), READS(addend ? addend->buffer : 0),
                               READS(linear->slopes), VALUE(epilogue), more[0], more[1], more[2]),
                  .global = {divide_up(p->rows, blocks.rows) * p->column_tiles, 1, linear->batches},
                  .local = {1}});
}

static struct options float_options(const struct linear *linear, const struct plan *plan)
{
    return lane_options(plan, linear, NULL, plan->dialect.float_lanes, linear->columns);
}

static void lower_floats(const void *job, struct plan *plan)
{
    struct gemm gemm = *(const struct gemm *)job;
    const program_id program =
        plan_program(plan, "x86/gemm_floats.cl", "%s -DGATHER=%d -DEPILOGUE%s",
                     float_options(gemm.linear, plan).text, gemm.gather, gemm_follow_count(&gemm));
    launch_floats(&gemm, plan, program, "gemm_x86_floats",
                  (struct arg[]){gemm_count_arg(&gemm), NO_ARG, NO_ARG});
}

static bool fits_filtered(const void *job, const struct plan *plan)
{
    struct convolution filter, pointwise;
    if (!filtered_read(job, &filter, &pointwise) || !depthwise_tiles(&filter) ||
        filter.window.dilation[0] * filter.window.dilation[1] > 1 ||
        !tensor_elements(filter.linear.input) || !tensor_elements(pointwise.linear.output))
        return false;
    const struct gemm gemm = conv2d_gemm(&pointwise);
    return fits_floats(&gemm, plan);
}

// Blocks that lie side by side each filter the same pixels.
static bool repeats_little(const void *job, const struct plan *plan)
{
    enum { PRODUCTS_OF_A_DISPATCH = 1 << 17 };
    struct convolution filter, pointwise;
    filtered_read(job, &filter, &pointwise);
    struct gemm gemm = conv2d_gemm(&pointwise);
    divide(&gemm, plan->dialect.float_lanes, plan);
    return (gemm.product.column_tiles - 1) * tensor_elements(filter.linear.output) *
               filter.linear.depth <=
           PRODUCTS_OF_A_DISPATCH;
}

static void lower_filtered(const void *job, struct plan *plan)
{
    struct convolution filter, pointwise;
    filtered_read(job, &filter, &pointwise);
    const int lanes = plan->dialect.float_lanes;
    const struct depthwise d = depthwise_of(&filter, lanes, false);
    const struct real_stage stage = stage_for_reals(&filter.linear);
    const program_id program =
        plan_program(plan, "x86/filtered.cl", "%s -DGATHER=0 -DEPILOGUE -DSIZE=%d -DSTRIDE=%d",
                     float_options(&pointwise.linear, plan).text, d.kernel_width, d.stride_x);
    const buffer_id weights = pack_reals(plan, &filter.linear, program, lanes, sizeof(float));
    struct gemm gemm = conv2d_gemm(&pointwise);
    gemm.input = filter.linear.input->buffer;
    launch_floats(&gemm, plan, program, "filtered_x86",
                  (struct arg[]){READS(weights), VALUE(d), VALUE(stage)});
}

const struct variant variant_filtered_x86 = {
    .name = "filtered.x86",
    .features = FEATURE_X86_AVX2,
    .fits = fits_filtered,
    .pays = repeats_little,
    .lower = lower_filtered,
};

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
