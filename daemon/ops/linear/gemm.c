#include "daemon/ops/linear/gemm.h"

struct gemm gemm_of(const struct linear *linear, int64_t rows)
{
    int32_t depth = (int32_t)linear->depth, columns = (int32_t)linear->columns;
    return (struct gemm){
        .linear = linear,
        .input = linear->input->buffer,
        .output = linear_stored(linear)->buffer,
        .input_bytes = tensor_bytes(linear->input),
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
                    .kernel_width = 1,
                    .stride_y = 1,
                    .stride_x = 1,
                    .dilation_y = 1,
                    .dilation_x = 1},
    };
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

void gemm_pad_rows(struct gemm *gemm, struct plan *plan)
{
    if (!gemm_pads_rows(gemm))
        return;
    struct product *p = &gemm->product;
    int64_t length = round_up(p->depth, 16), rows = p->rows * gemm->linear->batches;
    buffer_id padded = plan_scratch(plan, rows * length);
    plan_dispatch(plan,
                  (struct dispatch){.program = plan_program(plan, "linear/prepare.cl", "%s", ""),
                                    .kernel = "pad_rows",
                                    .args = ARGS(WRITES(padded), READS(gemm->input), INT(rows),
                                                 INT(p->depth), INT(length / 4), VALUE(p->fill)),
                                    .global = {length / 4, rows, 1}});
    gemm->input = padded;
    p->depth = p->channels = p->a_row_stride = (int32_t)length;
    p->a_batch_stride = (int32_t)(p->rows * length);
}

int64_t gemm_tiles_per_unit(const struct gemm *gemm, const struct plan *plan, int rows, int columns)
{
    return divide_up(gemm->product.rows, rows) * divide_up(gemm->product.columns, columns) *
           gemm->linear->batches / max64(plan->device.compute_units, 1);
}

void gemm_launch(struct gemm *gemm, struct plan *plan, struct weight_layout layout,
                 struct dispatch dispatch, struct arg extra)
{
    struct packed packed = pack_integers(plan, gemm->linear, &gemm->stage, layout);
    gemm->product.padded_columns = packed.padded_columns;
    gemm->product.padded_depth = packed.padded_depth;
    gemm->product.b_zero_point = packed.zero_point;
    dispatch.global[2] = gemm->linear->batches;
    dispatch.args =
        ARGS(WRITES(gemm->output), READS(gemm->input), READS(packed.weights), READS(packed.table),
             READS(gemm->stage.residual), VALUE(gemm->product), VALUE(gemm->stage.argument), extra);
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
