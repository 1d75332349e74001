#include "daemon/ops/linear/separable.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise.h"
#include "kernels/abi/separable.h"

enum { GROUP_SIZE = 512, LOCAL_BYTES = 32768, STEP = 64, MAX_LAYERS = 3 };
// A chain cannot be sliced, so this keeps it to a few hundred microseconds.
enum { MAX_BLOCKS = 24 };

const struct variant variant_separable = {"separable.tensor_core", "depthwise_conv2d",
                                          FEATURE_PTX_MMA, GROUP_SIZE};

struct separable {
    struct convolution layers[MAX_LAYERS];
    int count;
    int64_t pixels;
    const struct node *node;
    struct stage_setup stages[MAX_LAYERS];
};

static bool read_layers(struct separable *separable, const struct node *depthwise,
                        const struct node *pointwise, const struct node *second,
                        struct status *status)
{
    struct convolution *layers = separable->layers;
    separable->count = second ? 3 : 2;
    separable->pixels = shape_product(&depthwise->outputs[0]->shape, 0, 3);
    return depthwise_read(&layers[0], depthwise, status) &&
           conv2d_read(&layers[1], pointwise, status) &&
           (!second || conv2d_read(&layers[2], second, status));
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
           linear->output->dtype == dtype && linear->weights->data &&
           (!linear->bias || linear->bias->data) && !linear->grouped && linear->columns % 8 == 0 &&
           tensor_elements(linear->output);
}

bool separable_fits(const struct node *depthwise, const struct node *pointwise,
                    const struct node *second, const struct plan *plan)
{
    // Every group reads all the weights, and the depthwise part reuses no rows. Past these sizes
    // that costs more than the launches that it saves.
    enum { MAX_WEIGHT_BYTES = 768 << 10, MAX_OUTPUTS_PER_UNIT = 16384, MAX_CHANNELS = 4096 };
    struct separable separable;
    struct status checked;
    enum dtype dtype = depthwise->outputs[0]->dtype;
    if (!plan_may_merge_with(plan, &variant_separable) || !dtype_in(dtype, DTYPES_QASYMM8) ||
        !read_layers(&separable, depthwise, pointwise, second, &checked) ||
        !depthwise_tiles(&separable.layers[0]))
        return false;
    int64_t weight_bytes = 0, outputs = 0;
    for (int i = 0; i < separable.count; i++) {
        const struct convolution *layer = &separable.layers[i];
        if (!layer_fits(layer, dtype) || layer->linear.columns > MAX_CHANNELS ||
            (i && conv2d_gemm(layer).gather))
            return false;
        weight_bytes += tensor_bytes(layer->linear.weights);
        outputs += tensor_elements(layer->linear.output);
    }
    return weight_bytes <= MAX_WEIGHT_BYTES &&
           outputs <= (int64_t)plan->device.compute_units * MAX_OUTPUTS_PER_UNIT;
}

const struct tensor *separable_output(const struct node *block)
{
    return (block->sum ? block->sum : block)->outputs[0];
}

const struct tensor *separable_residual(const struct node *block)
{
    return block->sum ? block->sum->inputs[block->sum->inputs[0] == block->outputs[0]] : NULL;
}

static int chain_length(const struct node *last)
{
    int count = 0;
    for (; last; last = last->previous)
        count++;
    return count;
}

bool separable_may_follow(const struct node *block, const struct node *previous)
{
    // The kernel's size is compiled in. The type is too, and a block keeps that of its input.
    return chain_length(previous) < MAX_BLOCKS &&
           block->source->inputs[1]->shape.dims[1] == previous->source->inputs[1]->shape.dims[1];
}

static struct chain_layer pack_layer(const struct separable *separable, int index,
                                     struct stage_setup *stage, buffer_id constants,
                                     struct plan *plan)
{
    const struct linear *linear = &separable->layers[index].linear;
    struct weight_layout layout =
        index ? (struct weight_layout){32, STEP, 32, STEP, linear->input->zero_point}
              : (struct weight_layout){4, 1, 4, 1, signed_zero_point(linear->input)};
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
            common.narrow &= block->stages[i].narrow;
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
        lane_options(&plan->device, first, &common, 4, first->columns).text, GROUP_SIZE,
        LOCAL_BYTES, MAX_BLOCKS, STEP, first->input->dtype == DTYPE_QASYMM8, zero_points,
        (int)chain->layers[0].window.size[0]);
}

static void pack_block(struct chain_block *block, struct separable *separable, int32_t first_tile,
                       buffer_id constants, struct plan *plan)
{
    struct chain_layer *layers[] = {&block->depthwise, &block->pointwise, &block->second};
    for (int i = 0; i < separable->count; i++)
        *layers[i] = pack_layer(separable, i, &separable->stages[i], constants, plan);
    block->d = depthwise_of(&separable->layers[0], 4, true);
    block->pixels = (int32_t)separable->pixels;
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

// Blocks write to the two halves of a buffer in turn. Returns its size.
static int64_t place_tensors(struct chain_block *blocks, const struct separable *chain, int count)
{
    int64_t halves[2] = {0};
    for (int i = 0; i + 1 < count; i++) {
        const struct node *node = chain[i].node;
        int64_t second = node->follower ? room_for(node->follower->outputs[0]) : 0;
        halves[i % 2] = max64(halves[i % 2], room_for(node->outputs[0]) + second);
    }
    blocks[0].input = OUTSIDE;
    blocks[0].residual = chain[0].node->sum ? OUTSIDE : ABSENT;
    for (int i = 0; i + 1 < count; i++) {
        struct chain_block *block = &blocks[i];
        const struct node *next = chain[i + 1].node;
        const struct tensor *first = separable_output(chain[i].node);
        block->output = (int32_t)(COUNTER_BYTES + i % 2 * halves[0]);
        block->second_output = block->output + (int32_t)room_for(first);
        block[1].input = next->source->inputs[0] == first ? block->output : block->second_output;
        block[1].residual =
            !next->sum ? ABSENT
                       : (separable_residual(next) == first ? block->output : block->second_output);
    }
    blocks[count - 1].output = blocks[count - 1].second_output = OUTSIDE;
    return count > 1 ? COUNTER_BYTES + halves[0] + halves[1] : 0;
}

static void lower(const struct node *last, struct plan *plan)
{
    int count = chain_length(last);
    buffer_id table;
    struct separable *chain = plan_alloc(plan, (size_t)count, sizeof(*chain));
    struct chain_block *blocks = plan_table(plan, count * (int64_t)sizeof(*blocks), &table);
    if (!chain || !blocks)
        return;
    const struct node *node = last;
    for (int i = count - 1; i >= 0; i--, node = node->previous) {
        chain[i].node = node;
        if (!read_layers(&chain[i], node->source, node, node->follower, &plan->status))
            return;
    }
    plan_variant(plan, (const struct variant *[]){&variant_separable}, 1);
    program_id program = plan_stages(chain, count, plan);
    buffer_id constants = plan_scratch(plan, 0);
    for (int i = 0; i < count; i++)
        pack_block(&blocks[i], &chain[i], i ? blocks[i - 1].end_tile : 0, constants, plan);
    for (int i = count - 1; i > 0; i--)
        blocks[i - 1].widest = (int32_t)max64(blocks[i - 1].widest, blocks[i].widest);
    buffer_id between = plan_scratch(plan, place_tensors(blocks, chain, count));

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
                      .args = ARGS(WRITES(last->outputs[0]->buffer),
                                   WRITES(last->follower ? last->follower->outputs[0]->buffer : 0),
                                   UPDATES(between), READS(chain->layers[0].linear.input->buffer),
                                   READS(chain->stages[1].residual), READS(constants), READS(table),
                                   INT(count)),
                      .global = {(size_t)blocks->widest * GROUP_SIZE, 1, 1},
                      .local = {GROUP_SIZE}});
}

const struct op op_separable = {.name = "separable", .lower = lower};
