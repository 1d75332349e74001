#include "daemon/ops/detection/common.h"

static bool read_grid(const Armcld__V1__AnchorParams *params, int64_t size[2], float stride[2],
                      struct status *status)
{
    size[0] = size[1] = -1;
    stride[0] = stride[1] = 0;
    return read_ints("feature_size", params->feature_size, params->n_feature_size, 2, 0, size,
                     status) &&
           read_positive("stride", params->stride, params->n_stride, 2, stride, status);
}

static bool check(struct node *node, struct status *status)
{
    const struct tensor *anchors = node->inputs[0];
    struct tensor *output = node->outputs[0];
    int64_t size[2];
    float stride[2];
    if (!require_scale(anchors, status) || !require_same_encoding(output, anchors, status) ||
        !require_rank(anchors, 2, 2, status) ||
        !require_shape(anchors, SHAPE(anchors->shape.dims[0], 4), status) ||
        !read_grid(node->params, size, stride, status))
        return false;
    output->shape = SHAPE(size_multiply(size[0] * size[1], anchors->shape.dims[0]), 4);
    return true;
}

static void lower(const void *subject, struct plan *plan)
{
    const struct node *node = subject;
    const struct tensor *anchors = node->inputs[0], *output = node->outputs[0];
    int64_t size[2], rows = output->shape.dims[0];
    float stride[2];
    read_grid(node->params, size, stride, &plan->status);
    struct encoding encoding = encoding_of(anchors);
    plan_dispatch(plan, (struct dispatch){
                            .program = plan_program(plan, "detection/boxes.cl", "%s",
                                                    exact_math_options(plan)),
                            .kernel = "compute_all_anchors",
                            .args = ARGS(READS(anchors->buffer), WRITES(output->buffer),
                                         VALUE(encoding), INT(rows), INT(anchors->shape.dims[0]),
                                         INT(size[1]), FLOAT(stride[0]), FLOAT(stride[1])),
                            .global = {(size_t)rows, 1, 1},
                        });
}

const struct variant variant_compute_all_anchors_portable = {.name = "compute_all_anchors.portable",
                                                             .lower = lower};

const struct op op_compute_all_anchors = {
    .name = "compute_all_anchors",
    .inputs = {{.role = "anchors", .dtypes = DTYPES_FLOAT | DTYPE_BIT(QSYMM16)}},
    .outputs = {{.role = "all_anchors"}},
    .check = check,
    .family = "compute_all_anchors",
};
