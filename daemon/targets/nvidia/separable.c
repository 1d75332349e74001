// One launch for a chain of separable blocks, on tensor cores.
#include "daemon/targets/features.h"
#include "daemon/targets/nvidia/separable_layers.h"

static enum dtype dtype_of(const struct separable_chain *chain)
{
    return separable_result(chain->blocks, POINTWISE_LAYER)->dtype;
}

static bool fits_bytes(const void *job, const struct plan *plan)
{
    return dtype_in(dtype_of(job), DTYPES_QASYMM8) && chain_layers_fit(job, plan);
}

static bool fits_halves(const void *job, const struct plan *plan)
{
    return dtype_of(job) == DTYPE_F16 && chain_layers_fit(job, plan);
}

static void cut_tiles(const struct separable_chain *chain, struct chain_block *blocks,
                      const struct plan *plan)
{
    for (int i = 0; i < chain->count; i++) {
        struct chain_block *block = &blocks[i];
        const struct tensor *result = separable_result(&chain->blocks[i], FIRST_LAYER);
        block->pixels = (int32_t)shape_product(&result->shape, 0, 3);
        block->tile_rows = (int32_t)clamp64(
            divide_up(block->pixels, plan->device.compute_units), 2,
            CHAIN_LOCAL_BYTES / max64(block->first.pitch + block->pointwise.pitch, 1));
        block->first_tile = i ? block[-1].end_tile : 0;
        block->widest = (int32_t)divide_up(block->pixels, block->tile_rows);
        block->end_tile = block->first_tile + block->widest;
    }
    for (int i = chain->count - 1; i > 0; i--)
        blocks[i - 1].widest = (int32_t)max64(blocks[i - 1].widest, blocks[i].widest);
}

static int64_t room_for(const struct separable_block *block, int layer)
{
    const struct tensor *result = separable_result(block, layer);
    return result ? round_up(tensor_bytes(result), COUNTER_BYTES) : 0;
}

// Of a tensor that the block gives, or of NULL.
static int32_t place_of(const struct tensor *tensor, const struct separable_block *described,
                        const struct chain_block *block)
{
    if (!tensor)
        return ABSENT;
    return tensor == separable_result(described, SECOND_LAYER) ? block->second_output
                                                               : block->output;
}

// Blocks write to the two halves of a buffer alternately. Returns its size.
static int64_t place_tensors(const struct separable_chain *chain, struct chain_block *blocks)
{
    const struct separable_block *described = chain->blocks;
    const int last = chain->count - 1;
    int64_t halves[2] = {0};
    for (int i = 0; i < last; i++)
        halves[i % 2] = max64(halves[i % 2], room_for(&described[i], POINTWISE_LAYER) +
                                                 room_for(&described[i], SECOND_LAYER));
    blocks[0].input = OUTSIDE;
    blocks[0].residual = separable_addend(described) ? OUTSIDE : ABSENT;
    for (int i = 0; i < last; i++) {
        struct chain_block *block = &blocks[i];
        block->output = (int32_t)(COUNTER_BYTES + i % 2 * halves[0]);
        block->second_output = block->output + (int32_t)room_for(&described[i], POINTWISE_LAYER);
        block[1].input = place_of(separable_input(&described[i + 1]), &described[i], block);
        block[1].residual = place_of(separable_addend(&described[i + 1]), &described[i], block);
    }
    blocks[last].output = blocks[last].second_output = OUTSIDE;
    return last ? COUNTER_BYTES + halves[0] + halves[1] : 0;
}

static void lower(const void *job, struct plan *plan)
{
    const struct separable_chain *chain = job;
    const struct separable_block *first = chain->blocks, *last = first + chain->count - 1;
    buffer_id table;
    struct chain_block *blocks = plan_table(plan, chain->count * (int64_t)sizeof(*blocks), &table);
    if (!blocks)
        return;
    const buffer_id constants = plan_scratch(plan, 0);
    const program_id program = chain_layers_pack(chain, blocks, constants, plan);
    cut_tiles(chain, blocks, plan);
    const buffer_id between = plan_scratch(plan, place_tensors(chain, blocks));

    if (chain->count > 1)
        plan_dispatch(plan, (struct dispatch){.program = program,
                                              .kernel = "separable_reset",
                                              .args = ARGS(WRITES(between)),
                                              .global = {1, 1, 1},
                                              .local = {1}});
    plan_dispatch(plan, (struct dispatch){
                            .program = program,
                            .kernel = "separable",
                            .args = ARGS(WRITES(buffer_of(separable_result(last, POINTWISE_LAYER))),
                                         WRITES(buffer_of(separable_result(last, SECOND_LAYER))),
                                         UPDATES(between), READS(buffer_of(separable_input(first))),
                                         READS(buffer_of(separable_addend(first))),
                                         READS(buffer_of(separable_gate(first))), READS(constants),
                                         READS(table), INT(chain->count)),
                            .global = {(size_t)blocks->widest * CHAIN_GROUP_SIZE, 1, 1},
                            .local = {CHAIN_GROUP_SIZE}});
}

const struct variant variant_separable_tensor_core = {
    .name = "separable.tensor_core",
    .features = FEATURE_PTX_MMA,
    .group_size = CHAIN_GROUP_SIZE,
    .fits = fits_bytes,
    .lower = lower,
};

const struct variant variant_separable_tensor_core_halves = {
    .name = "separable.tensor_core_halves",
    .features = FEATURE_PTX_MMA,
    .group_size = CHAIN_GROUP_SIZE,
    .fits = fits_halves,
    .lower = lower,
};
