#include "daemon/ops/tensor/gather.h"

enum { MAX_SLICE_RANK = 4 };

struct range {
    int64_t first, count, step;
};

static int64_t resolve_bound(int64_t bound, int64_t size, bool is_forward)
{
    bound += bound < 0 ? size : 0;
    return is_forward ? clamp64(bound, 0, size) : clamp64(bound, -1, size - 1);
}

static struct range range_of(const Armcld__V1__SliceParams *params, int axis, int64_t size)
{
    int64_t step = clamp64(params->strides[axis], -INT32_MAX, INT32_MAX);
    bool is_forward = step > 0;
    int64_t first = resolve_bound(params->begin[axis], size, is_forward);
    int64_t end = resolve_bound(params->end[axis], size, is_forward);
    if (params->begin_mask >> axis & 1)
        first = is_forward ? 0 : size - 1;
    if (params->end_mask >> axis & 1)
        end = is_forward ? size : -1;
    if (params->shrink_axis_mask >> axis & 1)
        return (struct range){first, 1, 1};
    int64_t count = divide_up(max64(is_forward ? end - first : first - end, 0), llabs(step));
    return (struct range){first, count, count > 1 ? step : 1};
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__SliceParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    size_t rank = (size_t)input->shape.rank;
    if (!require_rank(input, 1, MAX_SLICE_RANK, status) ||
        !require_same_encoding(output, input, status))
        return false;
    if (params->n_begin != rank || params->n_end != rank || params->n_strides != rank)
        return status_fail(status, STATUS_PARAM,
                           "begin, end and strides have %zu, %zu and %zu entries; each must have "
                           "%zu, one for each axis of '%s'",
                           params->n_begin, params->n_end, params->n_strides, rank, input->name);

    output->shape.rank = 0;
    for (int axis = 0; axis < (int)rank; axis++) {
        if (params->strides[axis] == 0)
            return status_fail(status, STATUS_PARAM, "strides[%d] is 0; it must not be", axis);
        int64_t size = input->shape.dims[axis];
        struct range range = range_of(params, axis, size);
        if (!(params->shrink_axis_mask >> axis & 1))
            output->shape.dims[output->shape.rank++] = range.count;
        else if (range.first < 0 || range.first >= size)
            return status_fail(status, STATUS_PARAM,
                               "begin[%d] is %" PRId64 "; to shrink the axis it must name one of "
                               "its %" PRId64 " elements",
                               axis, params->begin[axis], size);
    }
    bool keeps_rows = params->strides[0] == 1 && !(params->shrink_axis_mask & 1) &&
                      output->shape.dims[0] == input->shape.dims[0];
    return pass_rows(input, output, keeps_rows, status);
}

struct view slice_view(const struct node *node)
{
    struct view view = view_of(node->inputs[0]);
    for (int i = 0; i < view.rank; i++) {
        struct view_axis *axis = &view.axes[i];
        struct range range = range_of(node->params, i, axis->size);
        view.start += range.first * axis->stride;
        *axis = (struct view_axis){range.count, axis->stride * range.step, 0, range.count};
    }
    return view;
}

static void lower(const struct node *node, struct plan *plan)
{
    const struct view view = slice_view(node);
    gather_view(plan, node->inputs[0], &view, node->outputs[0]->buffer);
}

SIMPLE_OP(strided_slice, DTYPES_MOVABLE, .check = check, .lower = lower,
          .takes_view = gather_takes_view);
