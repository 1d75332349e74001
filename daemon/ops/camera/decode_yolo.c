// The output of a YOLO model becomes a box, a score and a class for each anchor.
#include "daemon/ops/camera/decode_yolo.h"

#include <inttypes.h>

#include "daemon/ops/camera/pixels.h"
#include "daemon/ops/detection/common.h"

enum { OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUT_SPREAD_BOXES };
enum { BOX_VALUES = 4, LEAST_LEVELS = 3, LARGEST_STRIDE = 128, CLASS_WORK = 16, BOX_WORK = 512 };

bool yolo_has_cells(int64_t height, int64_t width, int64_t first_stride, int64_t cells)
{
    for (int64_t stride = first_stride, level = 1; stride <= LARGEST_STRIDE; stride *= 2, level++) {
        cells -= divide_up(height, stride) * divide_up(width, stride);
        if (cells == 0)
            return level >= LEAST_LEVELS;
    }
    return false;
}

static bool describe(const struct node *node, struct yolo *job, struct status *status)
{
    const Armcld__V1__YoloParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    const int64_t *dims = input->shape.dims;
    struct view view;
    float score_scale = 0;
    if (params->detector < ARMCLD__V1__DETECTOR__DETECTOR_YOLOV5)
        return status_fail(status, STATUS_PARAM,
                           "detector must be yolov5, yolov8, yolo11 or yolox");
    if (!require_rank(input, 3, 3, status) || !require_scale(input, status) ||
        !require_shape(input, SHAPE(1, dims[1], dims[2]), status) ||
        !read_positive("score_scale", &params->score_scale, 1, 1, &score_scale, status) ||
        !view_read_size(&view, "input_size", params->input_size, params->n_input_size, status))
        return false;
    const bool is_on_grid = params->detector == ARMCLD__V1__DETECTOR__DETECTOR_YOLOX;
    const bool has_objectness =
        is_on_grid || params->detector == ARMCLD__V1__DETECTOR__DETECTOR_YOLOV5;
    const int anchors = (int)dims[params->anchors_last ? 2 : 1];
    const int values = (int)dims[params->anchors_last ? 1 : 2];
    const int room = values - BOX_VALUES - has_objectness;
    *job = (struct yolo){
        .input = encoding_of(input),
        .anchors = anchors,
        .classes = params->has_num_classes ? params->num_classes : room,
        .anchor_stride = params->anchors_last ? 1 : values,
        .value_stride = params->anchors_last ? anchors : 1,
        .has_objectness = has_objectness,
        .is_on_grid = is_on_grid,
        .width = view.width,
        .height = view.height,
        .score_scale = score_scale,
        .class_spacing = 4 * (float)max64(view.width, view.height),
    };
    if (job->classes < 1 || job->classes > room)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has %d values for each anchor; it needs a box of 4%s and a "
                           "score for each of %d classes, which must be 1 or more",
                           input->name, values, has_objectness ? ", an objectness" : "",
                           job->classes);
    if (is_on_grid && !yolo_has_cells(view.height, view.width, YOLOX_FIRST_STRIDE, anchors))
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has %d anchors; yolox has one for each cell of a %dx%d "
                           "input at strides 8, 16, 32 and perhaps more",
                           input->name, anchors, view.width, view.height);
    return require_terms(input, job->classes, MAX_WINDOW_TERMS, status);
}

static bool check(struct node *node, struct status *status)
{
    struct tensor **outputs = node->outputs;
    struct yolo job;
    if (!describe(node, &job, status))
        return false;
    outputs[OUT_BOXES]->shape = outputs[OUT_SPREAD_BOXES]->shape = SHAPE(job.anchors, BOX_VALUES);
    outputs[OUT_SCORES]->shape = outputs[OUT_CLASSES]->shape = SHAPE(job.anchors);
    return true;
}

static void lower(const void *context, struct plan *plan)
{
    const struct node *node = context;
    struct tensor *const *outputs = node->outputs;
    struct yolo job;
    if (!describe(node, &job, &plan->status))
        return;
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(plan, "camera/objects.cl", "%s", exact_math_options(plan)),
            .kernel = "decode_yolo",
            .args = ARGS(READS(node->inputs[0]->buffer), WRITES(outputs[OUT_BOXES]->buffer),
                         WRITES(outputs[OUT_SCORES]->buffer), WRITES(outputs[OUT_CLASSES]->buffer),
                         WRITES(outputs[OUT_SPREAD_BOXES]->buffer), VALUE(job)),
            .global = {(size_t)job.anchors, 1, 1},
            .work = BOX_WORK + (int64_t)CLASS_WORK * job.classes,
        });
}

const struct variant variant_decode_yolo_portable = {.name = "decode_yolo.portable",
                                                     .lower = lower};

const struct op op_decode_yolo = {
    .name = "decode_yolo",
    .inputs = {{.role = "input", .dtypes = DTYPES_SCORES | DTYPE_BIT(QSYMM16)}},
    .outputs = {{.role = "boxes", .dtypes = DTYPE_BIT(F32)},
                {.role = "scores", .dtypes = DTYPE_BIT(F32)},
                {.role = "classes", .dtypes = DTYPE_BIT(S32)},
                {.role = "spread_boxes", .dtypes = DTYPE_BIT(F32)}},
    .check = check,
    .family = "decode_yolo",
};
