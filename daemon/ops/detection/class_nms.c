// NMS within each class of each image, whose thresholds are tensors.
#include <math.h>

#include "daemon/ops/detection/greedy.h"

enum { BOXES, SCORES, IOU_THRESHOLD, SCORE_THRESHOLD, LIMIT };
enum { OUT_SELECTED, OUT_COUNT };
enum { MAX_LISTS = 1 << 14, LIST_WORK = 128 }; // each row of the output looks through the lists

static struct class_lists lists_of(const struct node *node)
{
    const int64_t *dims = node->inputs[SCORES]->shape.dims;
    const int32_t most = ((const Armcld__V1__ClassNmsParams *)node->params)->max_per_class;
    return (struct class_lists){(int32_t)(dims[0] * dims[1]),
                                (int32_t)dims[1],
                                (int32_t)dims[2],
                                (int32_t)min64(dims[2], most),
                                node->inputs[SCORE_THRESHOLD] != NULL,
                                node->inputs[LIMIT] != NULL};
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ClassNmsParams *params = node->params;
    const struct tensor *scores = node->inputs[SCORES];
    const struct class_lists lists = lists_of(node);
    int64_t most, rows = (int64_t)lists.count * lists.capacity;
    if (!require_rank(scores, 3, 3, status) ||
        !require_shape(node->inputs[BOXES], SHAPE(scores->shape.dims[0], lists.rows, 4), status) ||
        !read_ints("max_per_class", &params->max_per_class, 1, 1, 0, &most, status) ||
        !read_ints("rows", &params->rows, params->has_rows != 0, 1, 0, &rows, status))
        return false;
    for (size_t place = IOU_THRESHOLD; place <= LIMIT; place++)
        if (!require_one_element(node->inputs[place], status))
            return false;
    if (lists.count > MAX_LISTS)
        return status_fail(status, STATUS_LIMIT,
                           "tensor '%s' has shape %s; the limit on images times classes is %d",
                           scores->name, shape_text(&scores->shape).text, MAX_LISTS);
    node->outputs[OUT_SELECTED]->shape = SHAPE(rows, 3);
    node->outputs[OUT_COUNT]->shape = (struct shape){0};
    return require_candidates(node, scores, lists.rows, status) &&
           require_nms_size(lists.rows, lists.capacity, status);
}

static void lower_form(const struct node *node, struct nms_form form, struct plan *plan)
{
    struct tensor *const *inputs = node->inputs;
    const struct class_lists lists = lists_of(node);
    const int64_t rows = node->outputs[OUT_SELECTED]->shape.dims[0];
    const struct suppression common = suppression_begin(inputs[BOXES], form, plan);
    const buffer_id pending = scratch_per_image(plan, lists.count, lists.rows, sizeof(uint64_t));
    const buffer_id kept = scratch_per_image(plan, lists.count, lists.capacity, sizeof(uint64_t));
    const buffer_id least = lists.has_score_threshold ? inputs[SCORE_THRESHOLD]->buffer : 0;
    struct greedy nms = {.score_stride = 1,
                         .box_stride = 4,
                         .method = METHOD_HARD,
                         .takes_equal_score = !lists.has_score_threshold,
                         .score_threshold = -INFINITY,
                         .min_score = -INFINITY,
                         .picks = greedy_picks(plan, lists.rows, lists.capacity, METHOD_HARD)};
    for (; nms.first_pick < lists.capacity; nms.first_pick += nms.picks)
        plan_dispatch(plan,
                      (struct dispatch){
                          .program = common.program,
                          .kernel = "suppress_lists",
                          .args = ARGS(READS(inputs[SCORES]->buffer), READS(common.boxes),
                                       READS(inputs[IOU_THRESHOLD]->buffer), READS(least),
                                       step_state(pending, !nms.first_pick),
                                       step_state(kept, !nms.first_pick), VALUE(nms), VALUE(lists)),
                          .global = {common.group * (size_t)lists.count, 1, 1},
                          .local = {common.group},
                          .work = greedy_work(&nms, lists.rows, lists.capacity, common.group)});
    plan_dispatch(
        plan, (struct dispatch){
                  .program = common.program,
                  .kernel = "join_selections",
                  .args = ARGS(READS(kept), READS(lists.has_limit ? inputs[LIMIT]->buffer : 0),
                               WRITES(node->outputs[OUT_SELECTED]->buffer),
                               WRITES(node->outputs[OUT_COUNT]->buffer), VALUE(lists), INT(rows)),
                  .global = {(size_t)rows + 1, 1, 1},
                  .work = (int64_t)lists.count * LIST_WORK});
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "nms", &(struct nms_job){node, lower_form, 0});
}

const struct op op_class_nms = {
    .name = "class_nms",
    .inputs = {{.role = "boxes", .dtypes = DTYPE_BIT(F32)},
               {.role = "scores", .dtypes = DTYPE_BIT(F32)},
               {.role = "iou_threshold", .dtypes = DTYPE_BIT(F32)},
               {.role = "score_threshold", .dtypes = DTYPE_BIT(F32), .optional = true},
               {.role = "limit", .dtypes = DTYPE_BIT(S64), .optional = true}},
    .outputs = {{.role = "selected", .dtypes = DTYPE_BIT(S64)},
                {.role = "count", .dtypes = DTYPE_BIT(S32)}},
    .check = check,
    .lower = lower,
};
