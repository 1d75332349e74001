#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/ops/detection/greedy.h"
#include "kernels/abi/postprocess.h"

enum { BOX_ENCODINGS, SCORES, ANCHORS };
enum { OUT_BOXES, OUT_CLASSES, OUT_SCORES, OUT_COUNT };

struct lowering {
    const struct node *node;
    struct plan *plan;
    program_id program;
    size_t group, images;
    struct detector detector;
    buffer_id boxes, best_scores, kept;
};

static int64_t list_capacity(const Armcld__V1__DetectionParams *params, int64_t anchors)
{
    int64_t capacity = min64(anchors, params->max_detections);
    return params->use_regular_nms ? min64(capacity, params->detections_per_class) : capacity;
}

static bool check_params(const Armcld__V1__DetectionParams *params, struct status *status)
{
    float box_scale[4] = {0};
    return require_count("max_detections", params->max_detections, status) &&
           require_count("max_classes_per_detection", params->max_classes_per_detection, status) &&
           (!params->use_regular_nms ||
            require_count("detections_per_class", params->detections_per_class, status)) &&
           require_count("num_classes", params->num_classes, status) &&
           require_between("score_threshold", params->score_threshold, -INFINITY, INFINITY,
                           status) &&
           require_between("iou_threshold", params->iou_threshold, 0, 1, status) &&
           read_positive("box_scale", params->box_scale, params->n_box_scale, 4, box_scale, status);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__DetectionParams *params = node->params;
    const struct tensor *encodings = node->inputs[BOX_ENCODINGS], *scores = node->inputs[SCORES];
    for (size_t i = BOX_ENCODINGS; i <= ANCHORS; i++)
        if (!require_scale(node->inputs[i], status))
            return false;
    if (!check_params(params, status) || !require_rank(encodings, 3, 3, status) ||
        !require_rank(scores, 3, 3, status))
        return false;

    int64_t images = encodings->shape.dims[0], anchors = encodings->shape.dims[1];
    int64_t columns = scores->shape.dims[2];
    if (columns != params->num_classes && columns - 1 != params->num_classes)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has %" PRId64 " scores for each anchor; it must have "
                           "num_classes, %d, or one more for the background",
                           scores->name, columns, params->num_classes);
    if (!require_shape(encodings, SHAPE(images, anchors, max64(encodings->shape.dims[2], 4)),
                       status) ||
        !require_shape(scores, SHAPE(images, anchors, columns), status) ||
        !require_shape(node->inputs[ANCHORS], SHAPE(anchors, 4), status) ||
        !require_candidates(node, scores, anchors, status) ||
        !require_nms_size(anchors, list_capacity(params, anchors), status) ||
        !require_terms(scores,
                       columns + max64(params->max_classes_per_detection,
                                       params->use_regular_nms
                                           ? min64(params->max_detections, columns * anchors)
                                           : 0),
                       MAX_WINDOW_TERMS, status))
        return false;

    int64_t slots = (int64_t)params->max_detections * params->max_classes_per_detection;
    node->outputs[OUT_BOXES]->shape = SHAPE(images, slots, 4);
    node->outputs[OUT_CLASSES]->shape = node->outputs[OUT_SCORES]->shape = SHAPE(images, slots);
    node->outputs[OUT_COUNT]->shape = SHAPE(images);
    return true;
}

static struct detector describe(const struct node *node)
{
    const Armcld__V1__DetectionParams *params = node->params;
    const int64_t *dims = node->inputs[BOX_ENCODINGS]->shape.dims;
    struct detector detector = {
        .box_encodings = encoding_of(node->inputs[BOX_ENCODINGS]),
        .scores = encoding_of(node->inputs[SCORES]),
        .anchors = encoding_of(node->inputs[ANCHORS]),
        .images = (int32_t)dims[0],
        .anchor_count = (int32_t)dims[1],
        .encoding_size = (int32_t)dims[2],
        .columns = (int32_t)node->inputs[SCORES]->shape.dims[2],
        .classes = params->num_classes,
        .regular = params->use_regular_nms,
        .lists = params->use_regular_nms ? params->num_classes : 1,
        .capacity = (int32_t)list_capacity(params, dims[1]),
        .max_detections = params->max_detections,
        .classes_per_detection = params->max_classes_per_detection,
    };
    memcpy(detector.box_scale, params->box_scale, sizeof(detector.box_scale));
    return detector;
}

static void suppress_anchors(const struct lowering *job)
{
    const Armcld__V1__DetectionParams *params = job->node->params;
    const struct detector *detector = &job->detector;
    struct greedy nms = {
        .scores = detector->regular ? detector->scores : encoding_of(NULL),
        .boxes = encoding_of(NULL),
        .score_stride = detector->regular ? detector->columns : 1,
        .box_stride = 4,
        .takes_equal_score = true,
        .score_threshold = params->score_threshold,
        .iou_threshold = params->iou_threshold,
        .min_score = -INFINITY,
        .picks = greedy_picks(job->plan, detector->anchor_count, detector->capacity, METHOD_HARD),
    };
    buffer_id scores = detector->regular ? job->node->inputs[SCORES]->buffer : job->best_scores;
    buffer_id pending =
        scratch_per_image(job->plan, job->images, (int64_t)detector->lists * detector->anchor_count,
                          sizeof(uint64_t));
    for (; nms.first_pick < detector->capacity; nms.first_pick += nms.picks)
        plan_dispatch(
            job->plan,
            (struct dispatch){
                .program = job->program,
                .kernel = "suppress_anchors",
                .args = ARGS(READS(scores), READS(job->boxes), step_state(pending, !nms.first_pick),
                             step_state(job->kept, !nms.first_pick), VALUE(*detector), VALUE(nms)),
                .global = {(size_t)detector->lists * job->group, job->images, 1},
                .local = {job->group},
                .work = greedy_work(&nms, detector->anchor_count, detector->capacity, job->group),
            });
}

static void write_detections(const struct lowering *job)
{
    const struct detector *detector = &job->detector;
    struct tensor *const *outputs = job->node->outputs;
    int64_t slots = outputs[OUT_SCORES]->shape.dims[1];
    struct arg boxes = WRITES(outputs[OUT_BOXES]->buffer);
    struct arg classes = WRITES(outputs[OUT_CLASSES]->buffer);
    struct arg scores = WRITES(outputs[OUT_SCORES]->buffer);
    struct arg count = WRITES(outputs[OUT_COUNT]->buffer);
    if (!detector->regular) {
        buffer_id heaps = scratch_per_image(job->plan, job->images, slots, sizeof(uint64_t));
        plan_dispatch(
            job->plan,
            (struct dispatch){
                .program = job->program,
                .kernel = "write_fast",
                .args = ARGS(READS(job->node->inputs[SCORES]->buffer), READS(job->boxes),
                             READS(job->kept), WRITES(heaps), boxes, classes, scores, count,
                             VALUE(*detector)),
                .global = {(size_t)detector->max_detections, job->images, 1},
                .work = 8 * ((int64_t)detector->classes + detector->classes_per_detection) *
                        (int64_t)(1 + log2(detector->classes_per_detection)),
            });
        return;
    }
    struct contest contest = {
        .classes = detector->lists,
        .capacity = detector->capacity,
        .limit = detector->max_detections,
        .descending = true,
    };
    int64_t items = max64(slots, (int64_t)detector->lists * detector->capacity);
    plan_dispatch(job->plan, (struct dispatch){
                                 .program = job->program,
                                 .kernel = "write_regular",
                                 .args = ARGS(READS(job->boxes), READS(job->kept), boxes, classes,
                                              scores, count, VALUE(*detector), VALUE(contest)),
                                 .global = {(size_t)items, job->images, 1},
                                 .work = 8 * contest_steps(&contest, contest.capacity),
                             });
}

static void lower_form(const struct node *node, struct nms_form form, struct plan *plan)
{
    const Armcld__V1__DetectionParams *params = node->params;
    struct tensor *const *inputs = node->inputs;
    struct lowering job = {
        .node = node,
        .plan = plan,
        .group = nms_group_size(plan, form, GREEDY_GROUP),
        .images = (size_t)inputs[SCORES]->shape.dims[0],
        .detector = describe(node),
    };
    int64_t anchors = job.detector.anchor_count;
    job.program = plan_program(plan, "detection/postprocess.cl", "-DGROUP=%zu %s", job.group,
                               exact_math_options(plan));
    job.boxes = scratch_per_image(plan, job.images, anchors, 4 * sizeof(float));
    job.best_scores = scratch_per_image(plan, job.images, anchors, sizeof(float));
    job.kept = scratch_per_image(
        plan, job.images, (int64_t)job.detector.lists * job.detector.capacity, sizeof(uint64_t));

    plan_dispatch(
        plan,
        (struct dispatch){
            .program = job.program,
            .kernel = "decode_anchors",
            .args = ARGS(READS(inputs[BOX_ENCODINGS]->buffer), READS(inputs[SCORES]->buffer),
                         READS(inputs[ANCHORS]->buffer), WRITES(job.boxes), WRITES(job.best_scores),
                         VALUE(job.detector), FLOAT(params->score_threshold)),
            .global = {(size_t)anchors, job.images, 1},
            .work = 1024 + job.detector.classes,
        });
    suppress_anchors(&job);
    write_detections(&job);
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "nms", &(struct nms_job){node, lower_form, 0});
}

const struct op op_detection_postprocess = {
    .name = "detection_postprocess",
    .inputs =
        {
            {.role = "box_encodings", .dtypes = DTYPES_SCORES},
            {.role = "scores", .dtypes = DTYPES_SCORES},
            {.role = "anchors", .dtypes = DTYPES_SCORES},
        },
    .outputs =
        {
            {.role = "boxes", .dtypes = DTYPE_BIT(F32)},
            {.role = "classes", .dtypes = DTYPE_BIT(F32)},
            {.role = "scores", .dtypes = DTYPE_BIT(F32)},
            {.role = "count", .dtypes = DTYPE_BIT(F32)},
        },
    .check = check,
    .lower = lower,
};
