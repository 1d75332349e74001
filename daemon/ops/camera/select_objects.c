// The best of a detector's boxes, in order and in the frame's pixels.
#include <inttypes.h>
#include <math.h>

#include "daemon/ops/camera/pixels.h"
#include "daemon/ops/detection/common.h"

enum { BOXES, SCORES, CLASSES, INDICES, CROP };
enum { OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUT_POSITIONS, OUT_END };
// Each candidate is compared with every other.
enum { MAX_CANDIDATES = 4096, MAX_WANTED_CLASSES = 256, CANDIDATE_WORK = 64, CLASS_WORK = 4 };

static bool read_view(const struct node *node, struct view *view, struct status *status)
{
    const Armcld__V1__ObjectParams *params = node->params;
    *view = (struct view){.has_boxes = node->inputs[CROP] != NULL, .fit = (int)params->fit};
    return view_read_crop(view, params->width, params->height, params->crop, params->n_crop,
                          status) &&
           ((!params->n_input_size && !params->ssd_boxes) ||
            view_read_size(view, "input_size", params->input_size, params->n_input_size, status));
}

static bool require_at_most(const char *name, int64_t count, int most, struct status *status)
{
    return count <= most || status_fail(status, STATUS_LIMIT, "%s is %" PRId64 "; the limit is %d",
                                        name, count, most);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ObjectParams *params = node->params;
    struct tensor *const *inputs = node->inputs;
    const int64_t boxes = inputs[BOXES]->shape.dims[0];
    const int64_t candidates = inputs[INDICES] ? inputs[INDICES]->shape.dims[0] : boxes;
    struct view view;
    if (!require_shape(inputs[BOXES], SHAPE(boxes, 4), status) ||
        !require_shape(inputs[CLASSES], SHAPE(boxes), status) ||
        !require_shape(inputs[SCORES], SHAPE(candidates), status) ||
        (inputs[INDICES] && !require_shape(inputs[INDICES], SHAPE(candidates), status)) ||
        (inputs[CROP] && !require_shape(inputs[CROP], SHAPE(1, 4), status)) ||
        !read_view(node, &view, status) ||
        !require_between("score_threshold", params->score_threshold, -INFINITY, INFINITY, status) ||
        !require_count("max_objects", params->max_objects, status) ||
        !require_at_most("max_objects", params->max_objects, MAX_CANDIDATES, status) ||
        !require_at_most("the number of scores", candidates, MAX_CANDIDATES, status) ||
        !require_at_most("the number of classes", (int64_t)params->n_classes, MAX_WANTED_CLASSES,
                         status))
        return false;
    for (size_t i = 0; i < OUT_END; i++) {
        node->outputs[i]->shape =
            i == OUT_BOXES ? SHAPE(params->max_objects, 4) : SHAPE(params->max_objects);
        node->outputs[i]->rows = node->outputs[OUT_BOXES];
    }
    return true;
}

static void lower(const void *context, struct plan *plan)
{
    const struct node *node = context;
    const Armcld__V1__ObjectParams *params = node->params;
    struct tensor *const *inputs = node->inputs, *const *outputs = node->outputs;
    const buffer_id count = inputs[SCORES]->rows ? inputs[SCORES]->rows->row_count : 0;
    struct selection job = {
        .is_scaled = params->n_input_size != 0,
        .ssd_boxes = params->ssd_boxes,
        .class_storage = storage_of(inputs[CLASSES]),
        .boxes = (int)inputs[BOXES]->shape.dims[0],
        .candidates = (int)inputs[SCORES]->shape.dims[0],
        .has_indices = inputs[INDICES] != NULL,
        .is_counted = count != 0,
        .wanted_classes = (int)params->n_classes,
        .rows = params->max_objects,
        .score_threshold = params->score_threshold,
    };
    if (!read_view(node, &job.view, &plan->status))
        return;
    const buffer_id wanted =
        job.wanted_classes
            ? plan_constant(plan, params->classes, job.wanted_classes * (int64_t)sizeof(int32_t))
            : 0;
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(plan, "camera/objects.cl", "%s", exact_math_options(plan)),
            .kernel = "select_objects",
            .args =
                ARGS(READS(inputs[BOXES]->buffer), READS(inputs[SCORES]->buffer),
                     READS(inputs[CLASSES]->buffer), READS(buffer_of(inputs[INDICES])),
                     READS(buffer_of(inputs[CROP])), READS(count), READS(wanted),
                     WRITES(outputs[OUT_BOXES]->buffer), WRITES(outputs[OUT_SCORES]->buffer),
                     WRITES(outputs[OUT_CLASSES]->buffer), WRITES(outputs[OUT_POSITIONS]->buffer),
                     WRITES(outputs[OUT_BOXES]->row_count), VALUE(job)),
            .global = {(size_t)max64(job.candidates, job.rows), 1, 1},
            .work =
                (1 + (int64_t)job.candidates) * (CANDIDATE_WORK + CLASS_WORK * job.wanted_classes),
        });
}

const struct variant variant_select_objects_portable = {.name = "select_objects.portable",
                                                        .lower = lower};

const struct op op_select_objects = {
    .name = "select_objects",
    .inputs = {{.role = "boxes", .dtypes = DTYPE_BIT(F32), .variable_rows = true},
               {.role = "scores", .dtypes = DTYPE_BIT(F32), .variable_rows = true},
               {.role = "classes",
                .dtypes = DTYPE_BIT(F32) | DTYPE_BIT(S32) | DTYPE_BIT(S64),
                .variable_rows = true},
               {.role = "indices", .dtypes = DTYPE_BIT(S32), .optional = true},
               {.role = "crop", .dtypes = DTYPE_BIT(F32), .optional = true}},
    .outputs = {{.role = "boxes", .dtypes = DTYPE_BIT(F32)},
                {.role = "scores", .dtypes = DTYPE_BIT(F32)},
                {.role = "classes", .dtypes = DTYPE_BIT(S32)},
                {.role = "positions", .dtypes = DTYPE_BIT(S32)}},
    .check = check,
    .family = "select_objects",
};
