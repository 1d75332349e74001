#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "daemon/ops/detection/greedy.h"
#include "kernels/abi/box_nms.h"

enum { SCORES, BOXES, BATCH_INDEX };
enum { OUT_SCORES, OUT_BOXES, OUT_CLASSES, OUT_BATCH_INDEX };

enum {
    CHUNK = 1024,     // slots for each work-group
    SHORT_CHUNK = 16, // where each has more rivals than that
    PARTS = 8,        // images that are worked on at once
};

struct lowering {
    const struct node *node;
    struct plan *plan;
    program_id program;
    size_t group;
    int chunk;
    struct score_grid grid;
    buffer_id images, run_of_row, starts, run_count, kept;
};

// Soft NMS raises a negative score.
static bool scores_only_fall(const Armcld__V1__BoxNmsParams *params)
{
    return params->method == ARMCLD__V1__NMS_METHOD__NMS_METHOD_HARD ||
           params->score_threshold >= 0;
}

static int64_t class_capacity(const Armcld__V1__BoxNmsParams *params, int64_t rows)
{
    return scores_only_fall(params) ? apply_limit(rows, params->max_detections) : rows;
}

static struct contest contest_of(const Armcld__V1__BoxNmsParams *params, int64_t columns)
{
    return (struct contest){.classes = (int32_t)(columns - params->first_class),
                            .limit = params->max_detections,
                            .descending = scores_only_fall(params)};
}

static int64_t rivals_of(const struct node *node)
{
    const int64_t *dims = node->inputs[SCORES]->shape.dims;
    const struct contest contest = contest_of(node->params, dims[1]);
    return contest_steps(&contest, dims[0]);
}

static bool check_params(const Armcld__V1__BoxNmsParams *params, int64_t columns,
                         struct status *status)
{
    if (params->first_class < 0 || params->first_class > columns)
        return status_fail(
            status, STATUS_PARAM,
            "first_class is %d; it must be from 0 to the number of classes, %" PRId64,
            params->first_class, columns);
    bool gaussian = params->method == ARMCLD__V1__NMS_METHOD__NMS_METHOD_GAUSSIAN;
    return require_between("score_threshold", params->score_threshold, -INFINITY, INFINITY,
                           status) &&
           require_between("min_score", params->min_score, -INFINITY, INFINITY, status) &&
           require_between("iou_threshold", params->iou_threshold, 0, 1, status) &&
           (!gaussian || require_between("sigma", params->sigma, FLT_MIN, FLT_MAX, status)) &&
           require_limit("max_detections", params->max_detections, status);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__BoxNmsParams *params = node->params;
    const struct tensor *scores = node->inputs[SCORES], *boxes = node->inputs[BOXES];
    int64_t rows = scores->shape.dims[0], columns = scores->shape.dims[1];
    struct tensor *input_rows;
    if (!require_companion(boxes, scores, DTYPE_QASYMM16, status) ||
        !require_companion(node->outputs[OUT_SCORES], scores, scores->dtype, status) ||
        !require_same_encoding(node->outputs[OUT_BOXES], boxes, status) ||
        !require_rank(scores, 2, 2, status) ||
        !require_shape(boxes, SHAPE(rows, 4 * columns), status) ||
        !require_shape(node->inputs[BATCH_INDEX], SHAPE(rows), status) ||
        !find_rows(node, SCORES, BATCH_INDEX, &input_rows, status) ||
        !check_params(params, columns, status) || !require_candidates(node, scores, rows, status) ||
        !require_nms_size(rows, class_capacity(params, rows), status) ||
        !require_terms(scores, rivals_of(node), MAX_WINDOW_TERMS, status))
        return false;

    // Each row could be an image of its own, so max_detections does not lower this.
    int64_t most = rows * (columns - params->first_class);
    for (size_t i = OUT_SCORES; i <= OUT_BATCH_INDEX; i++) {
        node->outputs[i]->shape = i == OUT_BOXES ? SHAPE(most, 4) : SHAPE(most);
        node->outputs[i]->rows = most ? node->outputs[OUT_SCORES] : NULL;
    }
    return true;
}

static void dispatch_groups(const struct lowering *job, const char *kernel, int64_t groups,
                            int64_t parts, int64_t work, const struct arg *args)
{
    plan_dispatch(job->plan, (struct dispatch){
                                 .program = job->program,
                                 .kernel = kernel,
                                 .args = args,
                                 .global = {(size_t)groups * job->group, (size_t)parts, 1},
                                 .local = {job->group},
                                 .work = work,
                             });
}

static void suppress_classes(const struct lowering *job, int64_t slots)
{
    const Armcld__V1__BoxNmsParams *params = job->node->params;
    const struct tensor *scores = job->node->inputs[SCORES], *boxes = job->node->inputs[BOXES];
    struct greedy nms = {
        .scores = encoding_of(scores),
        .boxes = encoding_of(boxes),
        .score_stride = job->grid.columns,
        .box_stride = 4 * job->grid.columns,
        .method = (int32_t)params->method,
        .nnapi = is_nnapi(params->convention),
        .one = is_nnapi(params->convention) ? 0 : 1,
        .score_threshold = params->score_threshold,
        .iou_threshold = params->iou_threshold,
        .sigma = params->sigma,
        .min_score = params->min_score,
        .picks = greedy_picks(job->plan, job->grid.rows, job->grid.capacity, (int)params->method),
    };
    buffer_id pending = plan_scratch(job->plan, slots * (int64_t)sizeof(uint64_t));
    for (; nms.first_pick < job->grid.capacity; nms.first_pick += nms.picks)
        dispatch_groups(job, "suppress_classes", job->grid.classes, PARTS,
                        greedy_work(&nms, job->grid.rows, job->grid.capacity, job->group),
                        ARGS(READS(scores->buffer), READS(boxes->buffer), READS(job->starts),
                             READS(job->run_count), step_state(pending, !nms.first_pick),
                             step_state(job->kept, !nms.first_pick), VALUE(job->grid), VALUE(nms),
                             INT(PARTS)));
}

static void gather_detections(const struct lowering *job, int64_t slots)
{
    const Armcld__V1__BoxNmsParams *params = job->node->params;
    const struct tensor *boxes = job->node->inputs[BOXES];
    struct tensor *const *outputs = job->node->outputs;
    int64_t chunks = divide_up(slots, job->chunk), share = job->chunk / (int64_t)job->group;
    buffer_id chosen = plan_scratch(job->plan, slots);
    buffer_id chunk_rows = plan_scratch(job->plan, chunks * (int64_t)sizeof(int32_t));
    buffer_id row_count = outputs[OUT_SCORES]->row_count;
    const struct contest contest = contest_of(params, job->grid.columns);
    struct encoding score_encoding = encoding_of(outputs[OUT_SCORES]);

    dispatch_groups(job, "limit_detections", chunks, 1, share * (32 + 4 * rivals_of(job->node)),
                    ARGS(READS(job->kept), READS(job->run_of_row), READS(job->starts),
                         WRITES(chosen), WRITES(chunk_rows), VALUE(job->grid), VALUE(contest)));
    dispatch_groups(job, "place_chunks", 1, 1, 0,
                    ARGS(UPDATES(chunk_rows), WRITES(row_count), INT(chunks)));
    dispatch_groups(job, "gather_detections", chunks, 1, share * 64,
                    ARGS(READS(boxes->buffer), READS(job->images), READS(job->kept), READS(chosen),
                         READS(job->run_of_row), READS(job->starts), READS(chunk_rows),
                         READS(row_count), WRITES(outputs[OUT_SCORES]->buffer),
                         WRITES(outputs[OUT_BOXES]->buffer), WRITES(outputs[OUT_CLASSES]->buffer),
                         WRITES(outputs[OUT_BATCH_INDEX]->buffer), VALUE(job->grid),
                         VALUE(score_encoding), INT(encoding_of(boxes).storage),
                         INT(is_nnapi(params->convention))));
}

static void lower_form(const struct node *node, struct nms_form form, struct plan *plan)
{
    const Armcld__V1__BoxNmsParams *params = node->params;
    const int64_t *dims = node->inputs[SCORES]->shape.dims;
    int64_t slots = node->outputs[OUT_SCORES]->shape.dims[0];
    int64_t row_bytes = tensor_bytes(node->inputs[BATCH_INDEX]);
    struct tensor *input_rows;
    find_rows(node, SCORES, BATCH_INDEX, &input_rows, &plan->status);

    struct lowering job = {
        .node = node,
        .plan = plan,
        .group = nms_group_size(plan, form, GREEDY_GROUP),
        .grid =
            {
                .rows = (int32_t)dims[0],
                .columns = (int32_t)dims[1],
                .first_class = params->first_class,
                .classes = (int32_t)(dims[1] - params->first_class),
                .rows_vary = input_rows != NULL,
                .capacity = (int32_t)class_capacity(params, dims[0]),
            },
    };
    job.chunk = rivals_of(node) > CHUNK ? (int)max64(SHORT_CHUNK, (int64_t)job.group) : CHUNK;
    job.program = plan_program(plan, "detection/box_nms.cl", "-DGROUP=%zu -DCHUNK=%d %s", job.group,
                               job.chunk, exact_math_options(plan));
    job.images = plan_scratch(plan, row_bytes);
    job.run_of_row = plan_scratch(plan, row_bytes);
    job.starts = plan_scratch(plan, row_bytes + (int64_t)sizeof(int32_t));
    job.run_count = plan_scratch(plan, sizeof(int32_t));
    job.kept = plan_scratch(plan, slots * (int64_t)sizeof(uint64_t));

    dispatch_groups(&job, "find_runs", 1, 1, 0,
                    ARGS(READS(node->inputs[BATCH_INDEX]->buffer),
                         READS(input_rows ? input_rows->row_count : 0), WRITES(job.images),
                         WRITES(job.run_of_row), WRITES(job.starts), WRITES(job.run_count),
                         VALUE(job.grid)));
    suppress_classes(&job, slots);
    gather_detections(&job, slots);
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "nms", &(struct nms_job){node, lower_form, 0});
}

const struct op op_box_nms_limit = {
    .name = "box_nms_limit",
    .inputs =
        {
            {.role = "scores", .dtypes = DTYPES_SCORES, .variable_rows = true},
            {.role = "boxes", .variable_rows = true},
            {.role = "batch_index", .dtypes = DTYPE_BIT(S32), .variable_rows = true},
        },
    .outputs =
        {
            {.role = "scores"},
            {.role = "boxes"},
            {.role = "classes", .dtypes = DTYPE_BIT(S32)},
            {.role = "batch_index", .dtypes = DTYPE_BIT(S32)},
        },
    .check = check,
    .lower = lower,
};
