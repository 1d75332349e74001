#include "daemon/ops/tensor/slices.h"

static bool check_value(const struct node *node, struct status *status)
{
    const struct tensor *value = node->inputs[1];
    if (((const Armcld__V1__PadParams *)node->params)->fill)
        return status_fail(status, STATUS_PARAM,
                           "tensor '%s' is given as the value; a mirror image takes none",
                           value->name);
    return require_one_element(value, status) &&
           require_same_encoding(value, node->inputs[0], status);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__PadParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    size_t rank = (size_t)input->shape.rank;
    int64_t padding[2 * MAX_RANK] = {0};
    if (!require_same_encoding(output, input, status) ||
        !read_ints("padding", params->padding, params->n_padding, 2 * rank, 0, padding, status) ||
        (node->inputs[1] && !check_value(node, status)))
        return false;
    output->shape = input->shape;
    for (size_t i = 0; i < 2 * rank; i++) {
        const int64_t most = max64(
            input->shape.dims[i / 2] - (params->fill == ARMCLD__V1__PAD_FILL__PAD_FILL_REFLECT), 0);
        if (params->fill && padding[i] > most)
            return status_fail(status, STATUS_PARAM,
                               "padding[%zu] is %" PRId64
                               "; a mirror image of '%s' has at most %" PRId64 " elements there",
                               i, padding[i], input->name, most);
        output->shape.dims[i / 2] += padding[i];
    }
    return pass_rows(input, output, !padding[0] && !padding[1], status);
}

static void mirror_axis(struct plan *plan, const struct node *node, int axis,
                        const struct tensor *from, const struct tensor *to)
{
    const Armcld__V1__PadParams *params = node->params;
    const struct slices slices = slices_of(plan, to, axis + 1);
    dispatch_slices(plan, "mirror_slices", &slices,
                    ARGS(READS(from->buffer), WRITES(to->buffer), VALUE(slices),
                         INT(from->shape.dims[axis]), INT(to->shape.dims[axis]),
                         INT(params->padding[2 * (size_t)axis]),
                         INT(params->fill == ARMCLD__V1__PAD_FILL__PAD_FILL_SYMMETRIC)));
}

static void lower(const struct node *node, struct plan *plan)
{
    const Armcld__V1__PadParams *params = node->params;
    if (params->fill) {
        grow_axis_by_axis(plan, node, mirror_axis);
        return;
    }
    struct view view = view_of(node->inputs[0]);
    view.value = node->inputs[1];
    for (size_t axis = 0; 2 * axis < params->n_padding; axis++) {
        view.axes[axis].before = params->padding[2 * axis];
        view.axes[axis].size = node->outputs[0]->shape.dims[axis];
    }
    gather_view(plan, node->inputs[0], &view, node->outputs[0]->buffer);
}

const struct op op_pad = {
    .name = "pad",
    .inputs = {{.role = "input", .dtypes = DTYPES_MOVABLE, .variable_rows = true},
               {.role = "value", .optional = true}},
    .outputs = {{.role = "output"}},
    .check = check,
    .lower = lower,
};
