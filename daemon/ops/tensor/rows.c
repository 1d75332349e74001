// first_rows and all_rows, which go between variable rows and a fixed shape with a count beside it.
#include "daemon/ops/tensor/slices.h"

static void keep_rows(const struct node *node, buffer_id wanted, buffer_id count, struct plan *plan)
{
    const struct tensor *output = node->outputs[0];
    const int axis = output->rows_axis;
    struct slices slices = slices_of(plan, output, axis + 1);
    slices.fill = 0;
    dispatch_slices(plan, "keep_rows", &slices,
                    ARGS(READS(node->inputs[0]->buffer), READS(wanted), WRITES(output->buffer),
                         WRITES(count), VALUE(slices), INT(shape_product(&output->shape, 0, axis)),
                         INT(output->shape.dims[axis])));
}

static bool check_copy(struct node *node, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    node->outputs[0]->shape = input->shape;
    if (!tensor_elements(input))
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; it needs at least one element", input->name,
                           shape_text(&input->shape).text);
    return require_same_encoding(node->outputs[0], input, status);
}

static bool check_first(struct node *node, struct status *status)
{
    struct tensor *output = node->outputs[0];
    output->rows = output;
    return require_rank(node->inputs[0], 1, MAX_RANK, status) && check_copy(node, status) &&
           require_one_element(node->inputs[1], status) &&
           read_axis("axis", ((const Armcld__V1__FirstRowsParams *)node->params)->axis,
                     node->inputs[0], &output->rows_axis, status);
}

static void lower_first(const struct node *node, struct plan *plan)
{
    keep_rows(node, node->inputs[1]->buffer, node->outputs[0]->row_count, plan);
}

static bool check_all(struct node *node, struct status *status)
{
    node->outputs[1]->shape = (struct shape){0};
    if (!node->inputs[0]->rows)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has a fixed shape; its rows must depend on the data",
                           node->inputs[0]->name);
    return check_copy(node, status);
}

static void lower_all(const struct node *node, struct plan *plan)
{
    keep_rows(node, node->inputs[0]->rows->row_count, node->outputs[1]->buffer, plan);
}

const struct op op_first_rows = {
    .name = "first_rows",
    .inputs = {{.role = "input", .dtypes = DTYPES_MOVABLE},
               {.role = "count", .dtypes = DTYPE_BIT(S32)}},
    .outputs = {{.role = "output"}},
    .check = check_first,
    .lower = lower_first,
};

const struct op op_all_rows = {
    .name = "all_rows",
    .inputs = {{.role = "input", .dtypes = DTYPES_MOVABLE, .variable_rows = true}},
    .outputs = {{.role = "output"}, {.role = "count", .dtypes = DTYPE_BIT(S32)}},
    .check = check_all,
    .lower = lower_all,
};
