#include "daemon/ops/linear/layout.h"

#include "daemon/base/util.h"
#include "kernels/abi/layout.h"

// A narrower matrix would leave most of a square empty.
enum { MIN_SQUARE_SIDE = 16 };

static struct dispatch x86_dispatch(struct plan *plan, int64_t rows, int64_t columns)
{
    enum { SIDE = 64 };
    return (struct dispatch){.program =
                                 plan_program(plan, "x86/layout.cl", "-DX86 -DSIDE=%d", SIDE),
                             .kernel = "transpose_planes_x86",
                             .global = {divide_up(columns, SIDE), divide_up(rows, SIDE)},
                             .local = {1}};
}

static struct dispatch portable_dispatch(struct plan *plan, int size, int64_t rows, int64_t columns)
{
    static const char *const blocks[] = {
        [1] = "transpose_planes_8", [2] = "transpose_planes_16", [4] = "transpose_planes_32"};
    static const char *const tiles[] = {
        [1] = "transpose_tiles_8", [2] = "transpose_tiles_16", [4] = "transpose_tiles_32"};
    program_id program = plan_program(plan, "linear/layout.cl", "%s", "");
    if ((rows | columns) % 4 && min64(rows, columns) >= MIN_SQUARE_SIDE && !plan->device.is_cpu &&
        plan->device.max_group_size >= TRANSPOSE_TILE * TRANSPOSE_TILE / TRANSPOSE_ROWS)
        return (struct dispatch){.program = program,
                                 .kernel = tiles[size],
                                 .global = {columns, divide_up(rows, TRANSPOSE_ROWS)},
                                 .local = {TRANSPOSE_TILE, TRANSPOSE_TILE / TRANSPOSE_ROWS}};
    return (struct dispatch){.program = program,
                             .kernel = blocks[size],
                             .global = {divide_up(columns, 4), divide_up(rows, 4)},
                             .local = {8, 4}};
}

void layout_transpose(struct plan *plan, const struct tensor *tensor, buffer_id to, buffer_id from,
                      int64_t rows, int64_t columns)
{
    int size = dtype_info(tensor->dtype)->size;
    bool x86 = (plan->device.features & FEATURE_X86_AVX2) && size == 1 &&
               min64(rows, columns) >= MIN_SQUARE_SIDE;
    struct dispatch dispatch =
        x86 ? x86_dispatch(plan, rows, columns) : portable_dispatch(plan, size, rows, columns);
    dispatch.global[2] = tensor->shape.dims[0];
    dispatch.args = ARGS(WRITES(to), READS(from), INT(rows), INT(columns));
    plan_dispatch(plan, dispatch);
}
