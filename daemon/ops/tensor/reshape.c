// reshape and squeeze, which move no data.
#include "daemon/ops/tensor/common.h"

// The output may have another scale and zero point, or none: it is the same bytes, read anew.
static bool require_same_storage(const struct tensor *output, const struct tensor *input,
                                 struct status *status)
{
    if (dtype_info(output->dtype)->size == dtype_info(input->dtype)->size &&
        dtype_info(output->dtype)->max == dtype_info(input->dtype)->max)
        return true;
    return require_same_dtype(output, input, status);
}

static bool check_reshape(struct node *node, struct status *status)
{
    const Armcld__V1__ReshapeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    if (!require_same_storage(output, input, status))
        return false;
    if (params->n_shape > MAX_RANK)
        return status_fail(status, STATUS_RANK, "shape has %zu entries; the most is %d",
                           params->n_shape, MAX_RANK);

    struct shape shape = {.rank = (int)params->n_shape};
    int open_axis = -1;
    int64_t known = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = params->shape[axis];
        if (shape.dims[axis] >= 0)
            known = size_multiply(known, shape.dims[axis]);
        else if (shape.dims[axis] == -1 && open_axis < 0)
            open_axis = axis;
        else
            return status_fail(status, STATUS_PARAM,
                               "shape[%d] is %" PRId64 "; only one entry may be negative, and it "
                               "must be -1",
                               axis, shape.dims[axis]);
    }
    int64_t elements = tensor_elements(input);
    if (open_axis < 0 ? known != elements : known == 0 || elements % known != 0)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; its %" PRId64 " elements cannot fill %s",
                           input->name, shape_text(&input->shape).text, elements,
                           shape_text(&shape).text);
    if (open_axis >= 0)
        shape.dims[open_axis] = elements / known;
    output->shape = shape;
    return pass_rows(input, output, shape.rank > 0 && shape.dims[0] == input->shape.dims[0],
                     status);
}

static bool check_squeeze(struct node *node, struct status *status)
{
    const Armcld__V1__SqueezeParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    unsigned axes;
    if (!require_same_encoding(output, input, status) ||
        !read_axes("axes", params->axes, params->n_axes, input, &axes, status))
        return false;
    output->shape.rank = 0;
    for (int axis = 0; axis < input->shape.rank; axis++) {
        int64_t size = input->shape.dims[axis];
        bool is_removed = axes ? axes >> axis & 1 : size == 1 && (axis > 0 || !input->rows);
        if (!is_removed)
            output->shape.dims[output->shape.rank++] = size;
        else if (size != 1)
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "tensor '%s' has shape %s; to be squeezed, axis %d must have size 1",
                               input->name, shape_text(&input->shape).text, axis);
    }
    return pass_rows(input, output, !(axes & 1), status);
}

SIMPLE_OP(reshape, DTYPES_MOVABLE, .check = check_reshape);
SIMPLE_OP(squeeze, DTYPES_MOVABLE, .check = check_squeeze);
