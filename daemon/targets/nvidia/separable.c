// One launch for a chain of separable blocks, on tensor cores.
#include "kernels/abi/separable.h"
#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/ops/linear/separable.h"
#include "daemon/targets/features.h"

enum { GROUP_SIZE = 512, LOCAL_BYTES = 32768, STEP = 64 };
// A chain cannot be sliced, so this keeps it to a few hundred microseconds.
enum { MAX_BLOCKS = 24 };

// A block as it is lowered.
struct separable {
    struct convolution layers[MAX_LAYERS];
    struct stage_setup stages[MAX_LAYERS];
    int count;
};

static bool read_block(struct separable *separable, const struct separable_chain *chain,
                       size_t index, size_t *constant, struct status *status)
{
    separable->count = chain->blocks.items[index].layer_count;
    return separable_read(chain, index, constant, separable->layers, status);
}

// Of a layer's results in local memory. The slack puts a tile's rows in different banks.
static int32_t pitch_of(const struct separable *separable, int layer)
{
    return layer + 1 < separable->count
               ? (int32_t)round_up(separable->layers[layer].linear.columns, 16) + 8
               : 0;
}

static bool layer_fits(const struct convolution *layer, enum dtype dtype)
{
    const struct linear *linear = &layer->linear;
    return layer->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC && linear->input->dtype == dtype &&
           linear->output->dtype == dtype && linear->weights->is_fixed &&
           (!linear->bias || linear->bias->data) && !linear->grouped && linear->columns % 8 == 0 &&
           tensor_elements(linear->output);
}

static bool block_fits(const struct separable *block, const struct plan *plan)
{
    // Every group reads all the weights, and the depthwise part reuses no rows. Past these sizes
    // that costs more than the launches that it saves.
    enum { MAX_WEIGHT_BYTES = 768 << 10, MAX_OUTPUTS_PER_UNIT = 16384, MAX_CHANNELS = 4096 };
    const enum dtype dtype = block->layers[DEPTHWISE_LAYER].linear.output->dtype;
    if (!dtype_in(dtype, DTYPES_QASYMM8) || !depthwise_tiles(&block->layers[DEPTHWISE_LAYER]))
        return false;
    int64_t weight_bytes = 0, outputs = 0;
    for (int i = 0; i < block->count; i++) {
        const struct convolution *layer = &block->layers[i];
        if (!layer_fits(layer, dtype) || layer->linear.columns > MAX_CHANNELS ||
            (i && conv2d_gemm(layer).gather))
            return false;
        weight_bytes += tensor_bytes(layer->linear.weights);
        outputs += tensor_elements(layer->linear.output);
    }
    return weight_bytes <= MAX_WEIGHT_BYTES &&
           outputs <= (int64_t)plan->device.compute_units * MAX_OUTPUTS_PER_UNIT;
}

static bool fits(const void *job, const struct plan *plan)
{
    const struct separable_chain *chain = job;
    // The kernel's size is compiled in. The type is too, and a block keeps that of its input.
    const int64_t size = chain->inputs[CHAIN_CONSTANTS]->shape.dims[1];
    size_t constant = CHAIN_CONSTANTS;
    for (size_t i = 0; i < chain->blocks.count; i++) {
        struct separable block;
        struct status checked;
        if (i == MAX_BLOCKS || !read_block(&block, chain, i, &constant, &checked) ||
            !block_fits(&block, plan) || block.layers[DEPTHWISE_LAYER].window.size[0] != size)
            return false;
    }
    return true;
}

static struct chain_layer pack_layer(const struct separable *separable, int index,
                                     struct stage_setup *stage, buffer_id constants,
                                     struct plan *plan)
{
    const struct linear *linear = &separable->layers[index].linear;
    struct weight_layout layout =
        index ? (struct weight_layout){32, STEP, 32, STEP, linear->input->zero_point, .taps = 1}
              : (struct weight_layout){4, 1, 4, 1, signed_zero_point(linear->input), .taps = 1};
    struct packed packed = pack_integers_into(plan, linear, stage, layout, constants, constants);
    return (struct chain_layer){packed.weights_offset,
                                packed.table_offset,
                                (int32_t)linear->depth,
                                packed.padded_depth,
                                (int32_t)linear->columns,
                                pitch_of(separable, index),
                                zero_point_bytes(linear->input),
                                packed.zero_point,
                                stage->argument};
}

// One program has one kind of output stage, so all layers take the most general.
static program_id plan_stages(struct separable *chain, int count, struct plan *plan)
{
    struct stage_setup common = {.narrow = true};
    bool zero_points = false;
    for (struct separable *block = chain; block < chain + count; block++) {
        for (int i = 0; i < block->count; i++) {
            block->stages[i] = stage_plan(&block->layers[i].linear, plan);
            common.argument.kind = chain->stages[0].argument.kind;
            common.narrow &=
                block->stages[i].narrow && block->stages[i].argument.kind == common.argument.kind;
            common.large_multipliers |= block->stages[i].large_multipliers;
            zero_points |= has_weight_zero_point(&block->layers[i].linear);
        }
    }
    for (int i = 0; i < count * MAX_LAYERS; i++)
        chain[i / MAX_LAYERS].stages[i % MAX_LAYERS].narrow = common.narrow;
    const struct linear *first = &chain->layers[0].linear;
    return plan_program(
        plan, "nvidia/separable.cl",
        "%s -DGROUP_SIZE=%d -DLOCAL_BYTES=%d -DMAX_BLOCKS=%d -DTENSOR_CORES -DGRANULE=8 -DSTEP=%d "
        "-DTILES -DPANELS -DUNSIGNED_A=%d -DROW_SUMS=%d "
        "-DDOT_DP4A -DUSE_DOT -DSIZE=%d -DSTRIDE -DCOLUMNS -DWEIGHT_ZERO_POINT=ROW_SUMS",
        lane_options(plan, first, &common, 4, first->columns).text, GROUP_SIZE, LOCAL_BYTES,
        MAX_BLOCKS, STEP, first->input->dtype == DTYPE_QASYMM8, zero_points,
        (int)chain->layers[0].window.size[0]);
}

static void pack_block(struct chain_block *block, struct separable *separable, int32_t first_tile,
                       buffer_id constants, struct plan *plan)
{
    struct chain_layer *layers[] = {&block->depthwise, &block->pointwise, &block->second};
    for (int i = 0; i < MAX_LAYERS && i < separable->count; i++)
        *layers[i] = pack_layer(separable, i, &separable->stages[i], constants, plan);
    block->d = depthwise_of(&separable->layers[0], 4, false);
    block->pixels = (int32_t)shape_product(&separable->layers[0].linear.output->shape, 0, 3);
    block->tile_rows =
        (int32_t)clamp64(divide_up(block->pixels, plan->device.compute_units), 2,
                         LOCAL_BYTES / max64(block->depthwise.pitch + block->pointwise.pitch, 1));
    block->first_tile = first_tile;
    block->widest = (int32_t)divide_up(block->pixels, block->tile_rows);
    block->end_tile = first_tile + block->widest;
}

static int64_t room_for(const struct tensor *tensor)
{
    return round_up(tensor_bytes(tensor), COUNTER_BYTES);
}

// Blocks write to the two halves of a buffer alternately. Returns its size.
static int64_t place_tensors(struct chain_block *blocks, const struct separable_block *described,
                             int count)
{
    int64_t halves[2] = {0};
    for (int i = 0; i + 1 < count; i++) {
        const struct tensor *second = separable_second_output(&described[i]);
        halves[i % 2] = max64(halves[i % 2], room_for(separable_output(&described[i])) +
                                                 (second ? room_for(second) : 0));
    }
    blocks[0].input = OUTSIDE;
    blocks[0].residual = described[0].add ? OUTSIDE : ABSENT;
    for (int i = 0; i + 1 < count; i++) {
        struct chain_block *block = &blocks[i];
        const struct separable_block *next = &described[i + 1];
        block->output = (int32_t)(COUNTER_BYTES + i % 2 * halves[0]);
        block->second_output = block->output + (int32_t)room_for(separable_output(&described[i]));
        block[1].input = next->reads_second ? block->second_output : block->output;
        block[1].residual = !next->add          ? ABSENT
                            : next->adds_second ? block->second_output
                                                : block->output;
    }
    blocks[count - 1].output = blocks[count - 1].second_output = OUTSIDE;
    return count > 1 ? COUNTER_BYTES + halves[0] + halves[1] : 0;
}

static void lower(const void *job, struct plan *plan)
{
    const struct separable_chain *chain = job;
    const int count = (int)chain->blocks.count;
    buffer_id table;
    struct separable *separables = plan_alloc(plan, (size_t)count, sizeof(*separables));
    struct chain_block *blocks = plan_table(plan, count * (int64_t)sizeof(*blocks), &table);
    if (!separables || !blocks)
        return;
    size_t constant = CHAIN_CONSTANTS;
    for (int i = 0; i < count; i++)
        if (!read_block(&separables[i], chain, (size_t)i, &constant, &plan->status))
            return;
    program_id program = plan_stages(separables, count, plan);
    buffer_id constants = plan_scratch(plan, 0);
    for (int i = 0; i < count; i++)
        pack_block(&blocks[i], &separables[i], i ? blocks[i - 1].end_tile : 0, constants, plan);
    for (int i = count - 1; i > 0; i--)
        blocks[i - 1].widest = (int32_t)max64(blocks[i - 1].widest, blocks[i].widest);
    buffer_id between = plan_scratch(plan, place_tensors(blocks, chain->blocks.items, count));

    if (count > 1)
        plan_dispatch(plan, (struct dispatch){.program = program,
                                              .kernel = "separable_reset",
                                              .args = ARGS(WRITES(between)),
                                              .global = {1, 1, 1},
                                              .local = {1}});
    plan_dispatch(plan,
                  (struct dispatch){
                      .program = program,
                      .kernel = "separable",
                      .args = ARGS(WRITES(chain->output->buffer),
                                   WRITES(chain->second_output ? chain->second_output->buffer : 0),
                                   UPDATES(between), READS(chain->inputs[CHAIN_INPUT]->buffer),
                                   READS(separables->stages[POINTWISE_LAYER].residual),
                                   READS(constants), READS(table), INT(count)),
                      .global = {(size_t)blocks->widest * GROUP_SIZE, 1, 1},
                      .local = {GROUP_SIZE}});
}

const struct variant variant_separable_tensor_core = {
    .name = "separable.tensor_core",
    .features = FEATURE_PTX_MMA,
    .group_size = GROUP_SIZE,
    .fits = fits,
    .lower = lower,
};
