#include "daemon/ops/tensor/gather.h"

// The job of the family "gather".
struct gather {
    const struct tensor *input;
    const struct view *view;
    buffer_id output;
};

struct view view_of(const struct tensor *tensor)
{
    const struct placement placement = placement_of(tensor);
    const int element = dtype_info(tensor->dtype)->size;
    struct view view = {.rank = tensor->shape.rank, .start = placement.start * element};
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t size = tensor->shape.dims[axis];
        view.axes[axis] = (struct view_axis){size, placement.strides[axis] * element, 0, size};
    }
    return view;
}

// Gives the fewest axes that describe the same copy, innermost first. The first is of bytes.
static int merge_axes(const struct view *view, int element_size, struct view_axis *merged)
{
    int count = 1;
    merged[0] = (struct view_axis){element_size, 1, 0, element_size};
    for (int i = view->rank - 1; i >= 0; i--) {
        struct view_axis axis = view->axes[i];
        struct view_axis *inner = &merged[count - 1];
        if (axis.size == 1 && axis.extent == 1)
            continue;
        if (inner->extent == inner->size && axis.stride == inner->stride * inner->size)
            *inner = (struct view_axis){axis.size * inner->size, inner->stride,
                                        axis.before * inner->size, axis.extent * inner->size};
        else
            merged[count++] = axis;
    }
    return count;
}

int32_t fill_pattern(const struct tensor *tensor)
{
    uint32_t value = (uint32_t)tensor->zero_point;
    switch (dtype_info(tensor->dtype)->size) {
    case 1:
        return (int32_t)((value & 0xff) * 0x01010101U);
    case 2:
        return (int32_t)((value & 0xffff) * 0x00010001U);
    case 4:
        return (int32_t)value;
    default:
        return 0;
    }
}

static void lower(const void *job, struct plan *plan)
{
    const struct gather *gather = job;
    const struct tensor *input = gather->input;
    const struct view *view = gather->view;
    struct view_axis merged[MAX_RANK + 1];
    int rank = merge_axes(view, dtype_info(input->dtype)->size, merged);
    int64_t offsets = view->start | merged[0].size | merged[0].before | merged[0].extent;
    for (int axis = 1; axis < rank; axis++)
        offsets |= merged[axis].stride;
    int unit = unit_of(offsets);
    merged[0] = (struct view_axis){merged[0].size / unit, unit, merged[0].before / unit,
                                   merged[0].extent / unit};
    int skipped = rank > 1 && merged[0].size == 1 && merged[0].extent == 1;

    struct gather_args args = {
        .rank = rank - skipped,
        .unit = unit,
        .start = (int)(view->start / unit),
        .fill = fill_pattern(input),
        .value_size = view->value ? dtype_info(input->dtype)->size : 0,
        .run = units_per_item(plan, unit),
    };
    int64_t rows = 1;
    for (int i = 0; i < args.rank; i++) {
        const struct view_axis *axis = &merged[i + skipped];
        args.size[i] = (int)axis->size;
        args.stride[i] = (int)(axis->stride / unit);
        args.before[i] = (int)axis->before;
        args.extent[i] = (int)axis->extent;
        rows *= i ? axis->size : 1;
    }
    args.runs_per_row = (int)divide_up(args.size[0], args.run);
    args.items = (int)(rows * args.runs_per_row);
    dispatch_loops(plan, "tensor/move.cl", "gather", args.items,
                   32 + 4 * min64(args.run, args.size[0]),
                   ARGS(READS(input->buffer), READS(view->value ? view->value->buffer : 0),
                        WRITES(gather->output), VALUE(args)));
}

const struct variant variant_gather_portable = {.name = "gather.portable", .lower = lower};

void gather_view(struct plan *plan, const struct tensor *input, const struct view *view,
                 buffer_id output)
{
    plan_choose(plan, "gather", &(struct gather){input, view, output});
}

bool gather_takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    return tensor == node->inputs[0] && suits_element_loops(tensor, placement, plan);
}
