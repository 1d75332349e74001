#include "daemon/ops/linear/layout.h"

#include "kernels/abi/layout.h"

void layout_transpose(struct plan *plan, const struct tensor *tensor, buffer_id to, buffer_id from,
                      int64_t rows, int64_t columns)
{
    const struct transposition job = {
        to, from, dtype_info(tensor->dtype)->size, tensor->shape.dims[0], rows, columns};
    plan_assist(plan, "layout", &job);
}

void layout_launch(const struct transposition *job, struct dispatch dispatch, struct plan *plan)
{
    dispatch.global[2] = job->batch;
    dispatch.args = ARGS(WRITES(job->to), READS(job->from), INT(job->rows), INT(job->columns));
    plan_dispatch(plan, dispatch);
}

static void lower_blocks(const void *job, struct plan *plan)
{
    static const char *const kernels[] = {
        [1] = "transpose_planes_8", [2] = "transpose_planes_16", [4] = "transpose_planes_32"};
    const struct transposition *t = job;
    const size_t group_rows = t->rows <= 4 ? 1 : 4;
    const struct dispatch dispatch = {.program = plan_program(plan, "linear/layout.cl", "%s", ""),
                                      .kernel = kernels[t->element_bytes],
                                      .global = {divide_up(t->columns, 4), divide_up(t->rows, 4)},
                                      .local = {32 / group_rows, group_rows}};
    layout_launch(t, dispatch, plan);
}

static void lower_tiles(const void *job, struct plan *plan)
{
    static const char *const kernels[] = {
        [1] = "transpose_tiles_8", [2] = "transpose_tiles_16", [4] = "transpose_tiles_32"};
    const struct transposition *t = job;
    const struct dispatch dispatch = {.program = plan_program(plan, "linear/layout.cl", "%s", ""),
                                      .kernel = kernels[t->element_bytes],
                                      .global = {t->columns, divide_up(t->rows, TRANSPOSE_ROWS)},
                                      .local = {TRANSPOSE_TILE, TRANSPOSE_TILE / TRANSPOSE_ROWS}};
    layout_launch(t, dispatch, plan);
}

static bool tiles_pay(const void *job, const struct plan *plan)
{
    const struct transposition *t = job;
    return (t->rows | t->columns) % 4 && min64(t->rows, t->columns) >= MIN_SQUARE_SIDE &&
           !plan->device.is_cpu;
}

const struct variant variant_layout_tiles = {
    .name = "layout.tiles",
    .group_size = TRANSPOSE_TILE * TRANSPOSE_TILE / TRANSPOSE_ROWS,
    .pays = tiles_pay,
    .rank = 20,
    .lower = lower_tiles,
};

const struct variant variant_layout_blocks = {
    .name = "layout.blocks",
    .rank = 10,
    .lower = lower_blocks,
};
