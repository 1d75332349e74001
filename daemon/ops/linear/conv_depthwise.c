#include "daemon/ops/linear/conv_depthwise.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise.h"
#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"

enum { GROUP_SIZE = 256, GROUP_CHANNELS = 32 };

// The most outputs whose inputs fit in the kernel's 128 pixels, by kernel size and stride.
struct block {
    int height, width, columns;
};

static struct block block_of(const struct window *window)
{
    static const struct block blocks[2][2] = {{{8, 8, 2}, {4, 6, 1}}, {{6, 8, 2}, {4, 4, 1}}};
    return blocks[window->size[0] == 5][window->stride[0] == 2];
}

static int64_t block_count(const struct convolution *depthwise)
{
    struct block block = block_of(&depthwise->window);
    return depthwise->input.batch * divide_up(depthwise->window.output[0], block.height) *
           divide_up(depthwise->window.output[1], block.width) *
           divide_up(depthwise->input.channels, GROUP_CHANNELS);
}

bool conv_depthwise_fits(const struct node *conv, const struct node *depthwise,
                         const struct plan *plan)
{
    // Blocks compute their borders twice. That costs more than a launch once the device is full.
    enum { MAX_BLOCKS_PER_UNIT = 4, MAX_DEPTH = 512 };
    struct convolution first, second;
    struct status checked;
    return plan_may_choose(plan, &variant_gemm_tensor_core) &&
           plan_may_choose(plan, &variant_depthwise_tiled_dot) &&
           plan->device.max_group_size >= GROUP_SIZE && conv2d_read(&first, conv, &checked) &&
           depthwise_read(&second, depthwise, &checked) && !linear_is_float(&first.linear) &&
           !first.linear.grouped && first.linear.depth <= MAX_DEPTH && depthwise_tiles(&second) &&
           second.window.dilation[0] == 1 && second.window.dilation[1] == 1 &&
           block_count(&second) <= (int64_t)plan->device.compute_units * MAX_BLOCKS_PER_UNIT;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct convolution first, second;
    if (!conv2d_read(&first, node->source, &plan->status) ||
        !depthwise_read(&second, node, &plan->status))
        return;
    plan_variant(plan, (const struct variant *[]){&variant_gemm_tensor_core}, 1);
    plan_variant(plan, (const struct variant *[]){&variant_depthwise_tiled_dot}, 1);

    // One program has one kind of output stage, so both take the more general.
    struct stage conv_stage = stage_plan(&first.linear, plan),
                 stage = stage_plan(&second.linear, plan);
    stage.narrow = conv_stage.narrow = stage.narrow && conv_stage.narrow;
    stage.whole_range &=
        conv_stage.whole_range && first.linear.output->dtype == second.linear.output->dtype;
    stage.large_multipliers |= conv_stage.large_multipliers;

    struct gemm gemm = conv2d_gemm(&first);
    struct options tile = gemm_tile_options(&gemm, 1, 1, false);
    struct packed conv_packed =
        gemm_pack(&gemm, &conv_stage, plan, gemm_tile_layout(&gemm, GROUP_CHANNELS, false));
    gemm.product.column_tiles = conv_packed.padded_columns / GROUP_CHANNELS;
    struct packed packed = pack_integers(
        plan, &second.linear, &stage,
        (struct weight_layout){4, 1, GROUP_CHANNELS, 1, signed_zero_point(second.linear.input)});
    struct depthwise d = depthwise_of(&second, 4, true);
    struct block block = block_of(&second.window);

    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(
                plan, "linear/conv_depthwise.cl",
                "%s %s -DDOT_DP4A -DUSE_DOT -DSIZE=%d -DSTRIDE=%d -DCOLUMNS=%d -DBLOCK_HEIGHT=%d "
                "-DBLOCK_WIDTH=%d -DWEIGHT_ZERO_POINT=%d",
                lane_options(&plan->device, &second.linear, &stage, 4, d.channels).text, tile.text,
                d.kernel_width, d.stride_x, block.columns, block.height, block.width,
                has_weight_zero_point(&second.linear)),
            .kernel = "conv_depthwise",
            .args = ARGS(WRITES(second.linear.output->buffer), READS(gemm.input),
                         READS(conv_packed.weights), READS(conv_packed.table), VALUE(gemm.product),
                         VALUE(conv_stage.argument), READS(packed.weights), READS(packed.table),
                         VALUE(d), VALUE(stage.argument)),
            .global = {divide_up(d.output_width, block.width) * gemm.product.column_tiles *
                           GROUP_SIZE,
                       divide_up(d.output_height, block.height), second.input.batch},
            .local = {GROUP_SIZE}});
}

const struct op op_conv_depthwise = {.name = "conv_depthwise", .lower = lower};
