#include "daemon/ops/linear/gemm.h"

#include <stdio.h>
#include <string.h>

struct gemm gemm_of(const struct linear *linear, int64_t rows)
{
    int32_t depth = (int32_t)linear->depth, columns = (int32_t)linear->columns;
    return (struct gemm){
        .linear = linear,
        .input = linear->input->buffer,
        .output = linear_stored(linear)->buffer,
        .input_bytes = buffer_elements(linear->input) * dtype_info(linear->input->dtype)->size,
        .product = {.rows = (int32_t)rows,
                    .columns = columns,
                    .depth = depth,
                    .a_row_stride = depth,
                    .a_batch_stride = (int32_t)(rows * depth),
                    .output_row_stride = columns,
                    .output_batch_stride = (int32_t)(rows * columns),
                    .fill = zero_point_bytes(linear->input),
                    .flip = flip_to_signed(linear->input),
                    .height = 1,
                    .width = 1,
                    .channels = depth,
                    .output_height = 1,
                    .output_width = 1,
                    .kernel_height = 1,
                    .kernel_width = 1,
                    .stride_y = 1,
                    .stride_x = 1,
                    .dilation_y = 1,
                    .dilation_x = 1},
    };
}

void gemm_count_bytes(struct gemm *gemm)
{
    struct product *p = &gemm->product;
    const int size = dtype_info(gemm->linear->input->dtype)->size;
    p->depth *= size;
    p->channels *= size;
    p->a_start *= size;
    p->a_row_stride *= size;
    p->a_batch_stride *= size;
    p->fill = p->flip = 0;
}

int gemm_granule(const struct gemm *gemm)
{
    int32_t channels = gemm->product.channels;
    return channels % 16 == 0 ? 16 : channels % 8 == 0 ? 8 : channels % 4 == 0 ? 4 : 1;
}

bool gemm_pads_rows(const struct gemm *gemm)
{
    const struct product *p = &gemm->product;
    return !gemm->gather && !gemm->linear->grouped && gemm_granule(gemm) < 16 && p->depth >= 128 &&
           p->columns >= 256 && p->rows >= 64;
}

void gemm_pad_channels(struct gemm *gemm, int multiple, struct plan *plan)
{
    struct product *p = &gemm->product;
    const int64_t length = round_up(p->channels, multiple),
                  runs = tensor_bytes(gemm->linear->input) / p->channels;
    if (length == p->channels)
        return;
    const struct spacing from = {p->a_start, gemm->linear->input->placement.host ? p->a_row_stride
                                                                                 : p->channels};
    gemm->input_bytes = size_multiply(runs, length);
    buffer_id padded = plan_scratch(plan, gemm->input_bytes);
    plan_dispatch(plan, (struct dispatch){
                            .program = plan_program(plan, "linear/prepare.cl", "%s", ""),
                            .kernel = "pad_rows",
                            .args = ARGS(WRITES(padded), READS(gemm->input), VALUE(from), INT(runs),
                                         INT(p->channels), INT(length / 4), VALUE(p->fill)),
                            .global = {length / 4, runs, 1}});
    gemm->input = padded;
    p->depth = (int32_t)(p->depth / p->channels * length);
    p->a_start = 0;
    p->a_row_stride = (int32_t)(p->a_row_stride / from.pitch * length);
    p->a_batch_stride = (int32_t)(p->a_batch_stride / p->channels * length);
    p->channels = (int32_t)length;
}

buffer_id gemm_padding(const struct gemm *gemm, struct plan *plan)
{
    buffer_id id = 0;
    const int64_t size =
        (int64_t)gemm->product.channels * dtype_info(gemm->linear->input->dtype)->size;
    void *bytes = gemm->gather ? plan_table(plan, size, &id) : NULL;
    if (bytes)
        memset(bytes, (uint8_t)gemm->product.fill, (size_t)size);
    return id;
}

int64_t gemm_tiles_down(const struct gemm *gemm, struct tiling tiling)
{
    const struct product *p = &gemm->product;
    return tiling.along_lines ? p->rows / p->output_width * divide_up(p->output_width, tiling.rows)
                              : divide_up(p->rows, tiling.rows);
}

struct options gemm_tile_options(const struct gemm *gemm, struct tiling tiling, struct tiling most)
{
    struct options options;
    snprintf(options.text, sizeof(options.text),
             "-DGATHER=%d -DALONG_LINES=%d -DROWS=%d -DSPLIT=%d", gemm->gather, tiling.along_lines,
             tiling.rows, tiling.log_parts ? most.group_rows : 0);
    return options;
}

struct tiling gemm_set_tiling(struct tiling own, const struct plan *plan)
{
    // Rows and work-groups are in quarters of the variant's own.
    static const struct {
        int rows, group_rows, items_per_unit;
    } settings[1 + TILING_SETTINGS] = {{4, 4, 0}, {4, 2, 0},    {4, 8, 0}, {4, 16, 1},
                                       {4, 4, 1}, {4, 4, 4096}, {2, 4, 0}, {8, 4, 0}};
    own.rows = own.rows == 1 ? 1 : (int)clamp64(own.rows * settings[plan->setting].rows / 4, 1, 8);
    own.group_rows = (int)clamp64(own.group_rows * settings[plan->setting].group_rows / 4, 1, 32);
    own.items_per_unit = settings[plan->setting].items_per_unit ?: own.items_per_unit;
    return own;
}

struct tiling gemm_fit_tiling(const struct gemm *gemm, struct tiling tiling, int step,
                              const struct plan *plan)
{
    enum { ITEMS_PER_UNIT = 512, MIN_STEPS = 2 };
    while (tiling.group_rows > 1 && 8 * (size_t)tiling.group_rows > plan->device.max_group_size)
        tiling.group_rows /= 2;
    tiling.along_lines = gemm->gather && gemm->product.rows && plan->dialect.has_few_registers;
    // Such as a convolution over time, whose lines are single pixels.
    while (tiling.along_lines && gemm->product.rows > 64 &&
           tiling.rows >= 2 * gemm->product.output_width)
        tiling.rows /= 2;
    const int64_t items = gemm_tiles_per_unit(gemm, plan, tiling.rows, 4);
    while (!plan->device.is_cpu && tiling.panels == 1 &&
           items << tiling.log_parts < (tiling.items_per_unit ?: ITEMS_PER_UNIT) &&
           2 << tiling.log_parts <=
               min64(tiling.group_rows, gemm->product.channels / step / MIN_STEPS))
        tiling.log_parts++;
    return tiling;
}

int64_t gemm_tiles_per_unit(const struct gemm *gemm, const struct plan *plan, int rows, int columns)
{
    return divide_up(gemm->product.rows, rows) * divide_up(gemm->product.columns, columns) *
           gemm->linear->batches / max64(plan->device.compute_units, 1);
}

const char *gemm_follow_count(struct gemm *gemm)
{
    gemm->is_counted = gemm->wanted;
    const struct tensor *rows = linear_stored(gemm->linear)->rows;
    gemm->product.skips_unwanted = rows && rows->row_count == gemm->wanted;
    return gemm->is_counted ? " -DCOUNTED" : "";
}

void gemm_launch(struct gemm *gemm, struct plan *plan, struct weight_layout layout,
                 struct dispatch dispatch, struct arg extra)
{
    struct packed packed = pack_integers(plan, gemm->linear, &gemm->stage, layout);
    gemm->product.padded_columns = packed.padded_columns;
    gemm->product.padded_depth = packed.padded_depth;
    gemm->product.b_zero_point = packed.zero_point;
    dispatch.global[2] = gemm->linear->batches;
    dispatch.args = ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed.weights),
                         READS(packed.table), READS(gemm->stage.residual), VALUE(gemm->product),
                         VALUE(gemm->stage.argument), extra, gemm_count_arg(gemm));
    plan_dispatch(plan, dispatch);
}

bool gemm_is_integer(const void *job, const struct plan *plan)
{
    (void)plan;
    return !linear_is_float(((const struct gemm *)job)->linear);
}

void gemm_lower(struct gemm gemm, struct plan *plan)
{
    if (!linear_is_float(gemm.linear))
        gemm.stage = stage_plan(gemm.linear, plan);
    plan_choose(plan, "gemm", &gemm);
}
