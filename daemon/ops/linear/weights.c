#include "daemon/ops/linear/weights.h"
#include "kernels/abi/packing.h"

// It follows the four planes, which end the buffer at `start`.
static void pack_map(struct plan *plan, program_id program, const struct mapping *mapping,
                     buffer_id table, int64_t start)
{
    plan_extend(plan, table, MAP_LENGTH * (int64_t)sizeof(int16_t));
    plan_dispatch(
        plan, (struct dispatch){.program = program,
                                .kernel = "pack_map",
                                .args = ARGS(UPDATES(table), READS(mapping->table), INT(start / 2),
                                             INT(dtype_info(mapping->result->dtype)->min < 0)),
                                .global = {MAP_LENGTH, 1, 1}});
}

static void pack_bytes(struct plan *plan, buffer_id packed, buffer_id source,
                       struct packing packing, int64_t batches)
{
    plan_dispatch(plan, (struct dispatch){
                            .program = plan_program(plan, "linear/prepare.cl", "%s", ""),
                            .kernel = "pack_weights",
                            .args = ARGS(UPDATES(packed), READS(source), VALUE(packing)),
                            .global = {(size_t)packing.padded_depth / packing.run * packing.panel,
                                       packing.padded_columns / packing.panel, batches},
                            .local = {32}});
}

int32_t pack_channel_reals(struct plan *plan, const struct linear *linear,
                           const struct tensor *values, program_id program, int multiple,
                           buffer_id buffer)
{
    struct linear only_bias = *linear;
    only_bias.depth = 0;
    only_bias.bias = values;
    return pack_reals_into(plan, &only_bias, program, (int)round_up(linear->columns, multiple),
                           sizeof(float), buffer);
}

struct packed pack_halves(struct plan *plan, const struct linear *linear, program_id program,
                          struct weight_layout layout, buffer_id weights_buffer,
                          buffer_id table_buffer)
{
    const int64_t columns = round_up(linear->columns, layout.column_multiple);
    const int64_t depth = round_up(2 * linear->depth, layout.depth_multiple);
    const int32_t weights_offset =
        plan_extend(plan, weights_buffer, size_multiply(linear->batches * columns, depth));
    const struct packed packed = {.weights = weights_buffer,
                                  .table = table_buffer,
                                  .weights_offset = weights_offset,
                                  .table_offset =
                                      pack_channel_reals(plan, linear, linear->bias, program,
                                                         layout.column_multiple, table_buffer),
                                  .padded_columns = (int32_t)columns,
                                  .padded_depth = (int32_t)depth};
    const struct packing packing = {.depth = (int)(2 * linear->depth),
                                    .columns = (int)linear->columns,
                                    .padded_depth = packed.padded_depth,
                                    .padded_columns = packed.padded_columns,
                                    .depth_stride = 1,
                                    .column_stride = (int)(2 * linear->column_stride),
                                    .batch_stride = (int)(2 * linear->batch_stride),
                                    .panel = layout.panel,
                                    .run = layout.run,
                                    .tap_depth = (int)(2 * linear->depth),
                                    .padded_tap_depth = packed.padded_depth,
                                    .weights_offset = weights_offset};
    pack_bytes(plan, packed.weights, linear->weights->buffer, packing, linear->batches);
    return packed;
}

struct packed pack_integers(struct plan *plan, const struct linear *linear,
                            struct stage_setup *stage, struct weight_layout layout)
{
    buffer_id weights = plan_scratch(plan, 0);
    return pack_integers_into(plan, linear, stage, layout, weights, plan_scratch(plan, 0));
}

struct packed pack_integers_into(struct plan *plan, const struct linear *linear,
                                 struct stage_setup *stage, struct weight_layout layout,
                                 buffer_id weights_buffer, buffer_id table_buffer)
{
    const struct tensor *weights = linear->weights;
    int64_t columns = round_up(linear->columns, layout.column_multiple);
    const int64_t taps = layout.taps, tap_depth = linear->depth / taps;
    const int64_t depth = taps * round_up(tap_depth, layout.depth_multiple);
    int32_t weights_offset =
        plan_extend(plan, weights_buffer, size_multiply(linear->batches * columns, depth));
    const struct packed packed = {
        .weights = weights_buffer,
        .table = table_buffer,
        .weights_offset = weights_offset,
        .table_offset = plan_extend(plan, table_buffer,
                                    linear->batches * columns * 4 * (int64_t)sizeof(int32_t)),
        .padded_columns = (int32_t)columns,
        .padded_depth = (int32_t)depth,
        .zero_point = weights ? zero_point_for(weights, layout.keeps_unsigned) : 0,
    };
    const struct packing packing = {(int32_t)linear->depth,
                                    (int32_t)linear->columns,
                                    packed.padded_depth,
                                    packed.padded_columns,
                                    (int32_t)linear->depth_stride,
                                    (int32_t)linear->column_stride,
                                    (int32_t)linear->batch_stride,
                                    layout.panel,
                                    layout.run,
                                    (int32_t)tap_depth,
                                    (int32_t)(depth / taps),
                                    weights ? (uint8_t)flip_for(weights, layout.keeps_unsigned) : 0,
                                    layout.keeps_unsigned,
                                    packed.weights_offset,
                                    packed.table_offset};
    stage->argument.plane = (int32_t)(linear->batches * columns);

    program_id program = plan_program(plan, "linear/prepare.cl", "%s", "");
    buffer_id source = weights ? weights->buffer : 0;
    pack_bytes(plan, packed.weights, source, packing, linear->batches);
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = program,
            .kernel = "pack_channels",
            .args = ARGS(UPDATES(packed.table), READS(source),
                         READS(linear->bias ? linear->bias->buffer : 0), READS(stage->scaling),
                         VALUE(packing), INT(stage->argument.plane),
                         INT(linear->grouped ? linear->columns : 0), INT(layout.input_zero_point),
                         INT((layout.skips_padding ? linear->depth : depth) * packed.zero_point),
                         INT(linear->bias != NULL), INT(stage->narrow)),
            .global = {columns, linear->batches, 1},
            .local = {plan_group_size(plan, 32, 4 * linear->depth)},
            .work = 4 * linear->depth});
    if (linear->mapping.result)
        pack_map(plan, program, &linear->mapping, packed.table,
                 packed.table_offset + 16L * stage->argument.plane);
    return packed;
}

buffer_id pack_reals(struct plan *plan, const struct linear *linear, program_id program, int panel,
                     int element_size)
{
    const buffer_id packed = plan_scratch(plan, 0);
    pack_reals_into(plan, linear, program, panel, element_size, packed);
    return packed;
}

int32_t pack_reals_into(struct plan *plan, const struct linear *linear, program_id program,
                        int panel, int element_size, buffer_id packed)
{
    const int64_t columns = round_up(linear->columns, panel);
    const int32_t offset = plan_extend(
        plan, packed, size_multiply(linear->batches * columns, (linear->depth + 1) * element_size));
    plan_dispatch(
        plan, (struct dispatch){
                  .program = program,
                  .kernel = "pack_reals",
                  .args = ARGS(UPDATES(packed), READS(linear->weights->buffer),
                               READS(linear->bias ? linear->bias->buffer : 0), INT(linear->depth),
                               INT(linear->columns), INT(linear->depth_stride),
                               INT(linear->column_stride), INT(linear->batch_stride),
                               INT(linear->grouped ? linear->columns : 0),
                               INT(linear->bias != NULL), INT(panel), INT(offset / element_size)),
                  .global = {columns, linear->depth + 1, linear->batches},
                  .local = {8, 4}});
    return offset;
}
