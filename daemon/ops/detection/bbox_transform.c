#include <math.h>

#include "daemon/ops/detection/common.h"
#include "kernels/abi/boxes.h"

enum { BOXES, DELTAS, BATCH_INDEX, IMAGE_INFO };

static bool read_params(const Armcld__V1__BoxTransformParams *params, struct transform *job,
                        struct status *status)
{
    *job = (struct transform){
        .nnapi = is_nnapi(params->convention),
        .weights = {1, 1, 1, 1},
        .limit = params->has_delta_clamp ? params->delta_clamp : INFINITY,
        .shrink = params->correct_transform_coords ? 1 : 0,
    };
    return read_positive("delta_weights", params->delta_weights, params->n_delta_weights, 4,
                         job->weights, status) &&
           require_between("delta_clamp", job->limit, -INFINITY, INFINITY, status);
}

static bool check_images(const struct node *node, struct status *status)
{
    const struct tensor *batch_index = node->inputs[BATCH_INDEX], *info = node->inputs[IMAGE_INFO];
    if (!batch_index && !info)
        return true;
    if (!batch_index || !info)
        return status_fail(status, STATUS_GRAPH,
                           "input '%s' is missing; give both batch_index and image_info or neither",
                           info ? "batch_index" : "image_info");
    return require_companion(info, node->inputs[DELTAS], DTYPE_QASYMM16, status) &&
           require_shape(batch_index, SHAPE(node->inputs[BOXES]->shape.dims[0]), status) &&
           require_rank(info, 2, 2, status) &&
           require_shape(info, SHAPE(info->shape.dims[0], 2), status);
}

static bool check(struct node *node, struct status *status)
{
    const struct tensor *boxes = node->inputs[BOXES], *deltas = node->inputs[DELTAS];
    struct tensor *output = node->outputs[0];
    struct transform job;
    if (!require_companion(boxes, deltas, DTYPE_QASYMM16, status) ||
        !require_companion(output, deltas, DTYPE_QASYMM16, status) ||
        !require_rank(boxes, 2, 2, status) || !require_rank(deltas, 2, 2, status))
        return false;
    int64_t rows = boxes->shape.dims[0];
    output->shape = SHAPE(rows, round_up(deltas->shape.dims[1], 4));
    return require_shape(boxes, SHAPE(rows, 4), status) &&
           require_shape(deltas, output->shape, status) && check_images(node, status) &&
           find_rows(node, BOXES, BATCH_INDEX, &output->rows, status) &&
           read_params(node->params, &job, status);
}

static void lower(const void *subject, struct plan *plan)
{
    const struct node *node = subject;
    const struct tensor *boxes = node->inputs[BOXES], *deltas = node->inputs[DELTAS];
    const struct tensor *info = node->inputs[IMAGE_INFO], *output = node->outputs[0];
    struct transform job;
    read_params(node->params, &job, &plan->status);
    job.boxes = encoding_of(boxes);
    job.deltas = encoding_of(deltas);
    job.image_info = encoding_of(info);
    job.output = encoding_of(output);
    job.count = (int32_t)(tensor_elements(output) / 4);
    job.classes = (int32_t)(output->shape.dims[1] / 4);
    job.images = info ? (int32_t)info->shape.dims[0] : -1;
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(plan, "detection/boxes.cl", "%s", exact_math_options(plan)),
            .kernel = "bbox_transform",
            .args = ARGS(READS(boxes->buffer), READS(deltas->buffer),
                         READS(info ? node->inputs[BATCH_INDEX]->buffer : 0),
                         READS(info ? info->buffer : 0), WRITES(output->buffer), VALUE(job)),
            .global = {(size_t)job.count, 1, 1},
        });
}

const struct variant variant_bbox_transform_portable = {.name = "bbox_transform.portable",
                                                        .lower = lower};

const struct op op_bbox_transform = {
    .name = "bbox_transform",
    .inputs =
        {
            {.role = "boxes", .variable_rows = true},
            {.role = "deltas", .dtypes = DTYPES_SCORES, .variable_rows = true},
            {.role = "batch_index",
             .dtypes = DTYPE_BIT(S32),
             .optional = true,
             .variable_rows = true},
            {.role = "image_info", .optional = true},
        },
    .outputs = {{.role = "boxes"}},
    .check = check,
    .family = "bbox_transform",
};
