#include <math.h>

#include "daemon/ops/detection/greedy.h"

enum { BOXES, SCORES };
enum { OUT_INDICES, OUT_SCORES, OUT_COUNT };

static float threshold_of(const Armcld__V1__SuppressionParams *params)
{
    return params->has_score_threshold ? params->score_threshold : -INFINITY;
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__SuppressionParams *params = node->params;
    const struct tensor *scores = node->inputs[SCORES];
    const int64_t rows = scores->shape.dims[0];
    int64_t slots;
    if (!require_rank(scores, 1, 1, status) ||
        !require_shape(node->inputs[BOXES], SHAPE(rows, 4), status) ||
        !read_ints("max_output_size", &params->max_output_size, 1, 1, 0, &slots, status) ||
        !require_between("iou_threshold", params->iou_threshold, 0, 1, status) ||
        !require_between("score_threshold", threshold_of(params), -INFINITY, INFINITY, status) ||
        !require_between("sigma", params->sigma, 0, INFINITY, status) ||
        !require_candidates(node, scores, rows, status) ||
        !require_nms_size(rows, min64(rows, slots), status))
        return false;
    node->outputs[OUT_INDICES]->shape = node->outputs[OUT_SCORES]->shape = SHAPE(slots);
    node->outputs[OUT_COUNT]->shape = (struct shape){0};
    return true;
}

struct suppression suppression_begin(const struct tensor *boxes, struct nms_form form,
                                     struct plan *plan)
{
    const size_t group = nms_group_size(plan, form, GREEDY_GROUP);
    const struct suppression common = {plan_program(plan, "detection/suppression.cl",
                                                    "-DGROUP=%zu %s", group,
                                                    exact_math_options(plan)),
                                       group, plan_scratch(plan, tensor_bytes(boxes))};
    const int64_t count = tensor_elements(boxes) / 4;
    plan_dispatch(plan, (struct dispatch){
                            .program = common.program,
                            .kernel = "order_corners",
                            .args = ARGS(READS(boxes->buffer), WRITES(common.boxes), INT(count)),
                            .global = {(size_t)count, 1, 1}});
    return common;
}

static void lower_form(const struct node *node, struct nms_form form, struct plan *plan)
{
    const Armcld__V1__SuppressionParams *params = node->params;
    const int64_t rows = node->inputs[SCORES]->shape.dims[0], slots = params->max_output_size;
    const int64_t capacity = min64(rows, slots);
    const struct suppression common = suppression_begin(node->inputs[BOXES], form, plan);
    const program_id program = common.program;
    const size_t group = common.group;
    const buffer_id pending = scratch_per_image(plan, 1, rows, sizeof(uint64_t));
    const buffer_id kept = scratch_per_image(plan, 1, capacity, sizeof(uint64_t));
    struct greedy nms = {
        .score_stride = 1,
        .box_stride = 4,
        .method = params->sigma > 0 ? METHOD_HARD_AND_GAUSSIAN : METHOD_HARD,
        .nnapi = true,
        .score_threshold = threshold_of(params),
        .iou_threshold = params->iou_threshold,
        .sigma = 2 * params->sigma,
        .min_score = nextafterf(threshold_of(params), INFINITY),
    };
    nms.picks = greedy_picks(plan, rows, capacity, nms.method);
    for (; nms.first_pick < capacity; nms.first_pick += nms.picks)
        plan_dispatch(plan, (struct dispatch){.program = program,
                                              .kernel = "suppress_list",
                                              .args = ARGS(READS(node->inputs[SCORES]->buffer),
                                                           READS(common.boxes),
                                                           step_state(pending, !nms.first_pick),
                                                           step_state(kept, !nms.first_pick),
                                                           VALUE(nms), INT(rows), INT(capacity)),
                                              .global = {group, 1, 1},
                                              .local = {group},
                                              .work = greedy_work(&nms, rows, capacity, group)});
    plan_dispatch(plan, (struct dispatch){.program = program,
                                          .kernel = "write_selection",
                                          .args = ARGS(READS(kept),
                                                       WRITES(node->outputs[OUT_INDICES]->buffer),
                                                       WRITES(node->outputs[OUT_SCORES]->buffer),
                                                       WRITES(node->outputs[OUT_COUNT]->buffer),
                                                       INT(capacity), INT(slots)),
                                          .global = {(size_t)max64(slots, 1), 1, 1}});
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "nms", &(struct nms_job){node, lower_form, 0});
}

const struct op op_non_max_suppression = {
    .name = "non_max_suppression",
    .inputs = {{.role = "boxes", .dtypes = DTYPE_BIT(F32)},
               {.role = "scores", .dtypes = DTYPE_BIT(F32)}},
    .outputs = {{.role = "indices", .dtypes = DTYPE_BIT(S32)},
                {.role = "scores", .dtypes = DTYPE_BIT(F32)},
                {.role = "count", .dtypes = DTYPE_BIT(S32)}},
    .check = check,
    .lower = lower,
};
