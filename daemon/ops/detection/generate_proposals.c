#include <float.h>
#include <math.h>

#include "daemon/ops/detection/nms.h"
#include "kernels/abi/proposals.h"

enum { SCORES, DELTAS, ANCHORS, IMAGE_INFO };
enum { OUT_SCORES, OUT_BOXES, OUT_BATCH_INDEX };

enum {
    SORT_TILE = 1024,
    MERGE_ENTRIES = 32,
    // NMS often ends early in the ranking, so its windows start small and grow.
    FIRST_WINDOW_BATCHES = 4,
    WINDOW_GROWTH = 4,
};

// What the program is compiled for.
struct sizes {
    size_t group, merge_group;
    int merge_ways;
    int batch, max_window;
    bool matrix;
};

enum { VECTOR_PAIR_WORK = 4 }; // these kernels compare many pairs at once

struct lowering {
    const struct node *node;
    struct plan *plan;
    struct sizes sizes;
    program_id program;
    int64_t images;
    struct candidates candidates;
    struct nms nms;
    buffer_id boxes, kept_boxes, kept_candidates, kept_counts;
};

static bool check_types(const struct node *node, struct status *status)
{
    const struct tensor *scores = node->inputs[SCORES];
    return require_companion(node->inputs[DELTAS], scores, scores->dtype, status) &&
           require_companion(node->inputs[ANCHORS], scores, DTYPE_QSYMM16, status) &&
           require_companion(node->inputs[IMAGE_INFO], scores, DTYPE_QASYMM16, status) &&
           require_companion(node->outputs[OUT_BOXES], scores, DTYPE_QASYMM16, status) &&
           require_same_encoding(node->outputs[OUT_SCORES], scores, status);
}

static bool check_params(const Armcld__V1__ProposalParams *params, struct status *status)
{
    float stride[2] = {0};
    return read_positive("stride", params->stride, params->n_stride, 2, stride, status) &&
           require_limit("pre_nms_top_n", params->pre_nms_top_n, status) &&
           require_limit("post_nms_top_n", params->post_nms_top_n, status) &&
           require_between("iou_threshold", params->iou_threshold, 0, 1, status) &&
           require_between("min_size", params->min_size, 0, FLT_MAX, status) &&
           require_between("image_scale", params->image_scale, FLT_MIN, FLT_MAX, status);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__ProposalParams *params = node->params;
    const struct tensor *scores = node->inputs[SCORES];
    if (!require_rank(scores, 4, 4, status))
        return false;
    struct image map = image_of(&scores->shape, params->layout);
    int64_t count = shape_product(&scores->shape, 1, 4);
    int64_t ranked = apply_limit(count, params->pre_nms_top_n);
    int64_t capacity = apply_limit(ranked, params->post_nms_top_n);
    if (!require_shape(
            node->inputs[DELTAS],
            image_shape(params->layout, map.batch, map.height, map.width, 4 * map.channels),
            status) ||
        !require_shape(node->inputs[ANCHORS], SHAPE(map.channels, 4), status) ||
        !require_shape(node->inputs[IMAGE_INFO], SHAPE(map.batch, 2), status) ||
        !check_types(node, status) || !check_params(params, status) ||
        !require_candidates(node, scores, count, status) ||
        !require_terms(node->inputs[IMAGE_INFO], map.batch, MAX_WINDOW_TERMS, status) ||
        !require_nms_size(ranked, capacity, status))
        return false;

    int64_t rows = map.batch * capacity;
    for (size_t i = OUT_SCORES; i <= OUT_BATCH_INDEX; i++) {
        node->outputs[i]->shape = i == OUT_BOXES ? SHAPE(rows, 4) : SHAPE(rows);
        node->outputs[i]->rows = rows ? node->outputs[OUT_SCORES] : NULL;
    }
    return true;
}

static struct sizes choose_sizes(const struct plan *plan, struct nms_form form)
{
    size_t group = nms_group_size(plan, form, nms_has_room(plan) ? 1024 : 256);
    // Merging waits for memory, and more of its groups fit on the device at once if they are small.
    size_t merge_group = (size_t)min64((int64_t)group, 256);
    if (group == 1)
        return (struct sizes){group, merge_group, .merge_ways = 2, .batch = 32, .max_window = 2048};
    // On a large GPU a launch costs more than a merge's extra searches.
    if (group > 256)
        return (struct sizes){group,
                              merge_group,
                              .merge_ways = 32,
                              .batch = 128,
                              .max_window = form.matrix ? 8192 : 4096,
                              .matrix = form.matrix};
    return (struct sizes){group, merge_group, .merge_ways = 8, .batch = 128, .max_window = 2048};
}

static struct candidates describe_candidates(const struct node *node)
{
    const Armcld__V1__ProposalParams *params = node->params;
    struct image map = image_of(&node->inputs[SCORES]->shape, params->layout);
    bool nnapi = is_nnapi(params->convention);
    return (struct candidates){
        .scores = encoding_of(node->inputs[SCORES]),
        .deltas = encoding_of(node->inputs[DELTAS]),
        .anchors = encoding_of(node->inputs[ANCHORS]),
        .image_info = encoding_of(node->inputs[IMAGE_INFO]),
        .count = (int32_t)(map.height * map.width * map.channels),
        .anchor_count = (int32_t)map.channels,
        .width = (int32_t)map.width,
        .cell_stride = (int32_t)map.x_stride,
        .channel_stride = (int32_t)map.channel_stride,
        .delta_cell_stride =
            (int32_t)image_of(&node->inputs[DELTAS]->shape, params->layout).x_stride,
        .nnapi = nnapi,
        .stride_y = params->stride[0],
        .stride_x = params->stride[1],
        .limit = nnapi ? INFINITY : (float)log(1000.0 / 16),
        .shrink = params->correct_transform_coords ? 1 : 0,
        .min_side = params->min_size * params->image_scale,
    };
}

// `count` is of work-groups of `group` items, or of items if `group` is 0. `work` is that of
// one of them.
static void dispatch_per_image(const struct lowering *job, const char *kernel, int64_t count,
                               size_t group, int64_t work, const struct arg *args)
{
    plan_dispatch(job->plan,
                  (struct dispatch){
                      .program = job->program,
                      .kernel = kernel,
                      .args = args,
                      .global = {(size_t)count * (group ? group : 1), (size_t)job->images, 1},
                      .local = {group},
                      .work = work / (int64_t)(group ?: 1),
                  });
}

// What is left of `total` entries, sorted in runs of `length`, when each run is cut to `most`.
static struct runs cut_runs(int64_t total, int64_t length, int64_t most)
{
    int64_t cut = min64(length, most);
    return (struct runs){(int32_t)cut,
                         (int32_t)(total / length * cut + min64(total % length, cut))};
}

// The fewest runs to merge at once that need no more passes than `most` would.
static int merge_ways(struct runs runs, int most)
{
    double count = (double)divide_up(runs.total, runs.length);
    int passes = 1, ways = 2;
    while (pow(most, passes) < count)
        passes++;
    while (pow(ways, passes) < count)
        ways++;
    return ways;
}

static buffer_id rank_candidates(const struct lowering *job)
{
    struct tensor *const *inputs = job->node->inputs;
    int64_t count = job->candidates.count;
    int tile_size = 1;
    while (tile_size < min64(count, SORT_TILE))
        tile_size *= 2;
    struct runs runs = cut_runs(count, SORT_TILE, job->nms.ranked);
    buffer_id sorted = scratch_per_image(job->plan, job->images, runs.total, sizeof(uint64_t));
    dispatch_per_image(job, "decode_and_sort", divide_up(count, SORT_TILE), job->sizes.group,
                       (int64_t)tile_size * 512,
                       ARGS(READS(inputs[SCORES]->buffer), READS(inputs[DELTAS]->buffer),
                            READS(inputs[ANCHORS]->buffer), READS(inputs[IMAGE_INFO]->buffer),
                            WRITES(job->boxes), WRITES(sorted), VALUE(job->candidates), VALUE(runs),
                            INT(tile_size)));

    while (runs.total > runs.length) {
        int ways = merge_ways(runs, job->sizes.merge_ways);
        struct runs merged = cut_runs(runs.total, (int64_t)runs.length * ways, job->nms.ranked);
        buffer_id output =
            scratch_per_image(job->plan, job->images, merged.total, sizeof(uint64_t));
        dispatch_per_image(
            job, "merge_runs", divide_up(runs.total, MERGE_ENTRIES), job->sizes.merge_group,
            (int64_t)MERGE_ENTRIES * ways * 16,
            ARGS(READS(sorted), WRITES(output), VALUE(runs), VALUE(merged), INT(ways)));
        runs = merged;
        sorted = output;
    }
    return sorted;
}

// In uint4s, for each image.
static int64_t matrix_size(const struct lowering *job)
{
    int64_t band = (int64_t)job->sizes.group;
    int64_t bands = divide_up(min64(job->nms.ranked, job->sizes.max_window), band);
    return bands * (bands + 1) / 2 * band * band / MATRIX_TILE;
}

static buffer_id compare_window(const struct lowering *job, buffer_id ranked, struct nms nms)
{
    buffer_id matrix = scratch_per_image(job->plan, job->images, matrix_size(job), 16);
    size_t tiles = (size_t)divide_up(nms.size, MATRIX_TILE);
    plan_dispatch(job->plan,
                  (struct dispatch){.program = job->program,
                                    .kernel = "nms_compare",
                                    .args = ARGS(READS(ranked), READS(job->boxes),
                                                 READS(nms.start ? job->kept_counts : 0),
                                                 WRITES(matrix), VALUE(nms), INT(matrix_size(job))),
                                    .global = {tiles * MATRIX_TILE, (size_t)job->images, tiles},
                                    .local = {MATRIX_TILE}});
    return matrix;
}

static void suppress(const struct lowering *job, buffer_id ranked)
{
    const struct sizes *sizes = &job->sizes;
    buffer_id running =
        scratch_per_image(job->plan, job->images, sizes->max_window / 32, sizeof(uint32_t));
    struct nms nms = job->nms;
    int64_t window = sizes->matrix
                         ? divide_up(nms.ranked, max64(divide_up(nms.ranked, sizes->max_window), 1))
                         : FIRST_WINDOW_BATCHES * (int64_t)sizes->batch;
    for (; nms.start < nms.ranked; nms.start += nms.size) {
        bool first = nms.start == 0;
        nms.size = (int32_t)min64(window, nms.ranked - nms.start);
        if (!first)
            dispatch_per_image(job, "nms_sieve", divide_up(nms.size, sizes->batch), sizes->group,
                               sizes->batch * min64(nms.start, nms.capacity) * VECTOR_PAIR_WORK,
                               ARGS(READS(ranked), READS(job->boxes), READS(job->kept_boxes),
                                    READS(job->kept_counts), WRITES(running), VALUE(nms)));
        struct arg matrix = sizes->matrix ? READS(compare_window(job, ranked, nms)) : NO_ARG;
        dispatch_per_image(
            job, sizes->matrix ? "nms_settle" : "nms_resolve", 1, sizes->group,
            sizes->matrix ? 0 : nms.size * min64(nms.size, nms.capacity) / 2 * VECTOR_PAIR_WORK,
            ARGS(READS(ranked), READS(job->boxes), READS(first ? 0 : running),
                 step_state(job->kept_boxes, first), step_state(job->kept_candidates, first),
                 step_state(job->kept_counts, first), VALUE(nms), matrix, INT(matrix_size(job))));
        if (!sizes->matrix)
            window = min64(window * WINDOW_GROWTH, sizes->max_window);
    }
}

static void lower_form(const struct node *node, struct nms_form form, struct plan *plan)
{
    const Armcld__V1__ProposalParams *params = node->params;
    struct tensor *const *outputs = node->outputs;
    struct lowering job = {
        .node = node,
        .plan = plan,
        .sizes = choose_sizes(plan, form),
        .images = node->inputs[SCORES]->shape.dims[0],
        .candidates = describe_candidates(node),
    };
    job.program = plan_program(plan, "detection/proposals.cl",
                               "-DGROUP=%zu -DSORT_TILE=%d -DMERGE_ENTRIES=%d -DMERGE_GROUP=%zu "
                               "-DBATCH=%d -DMAX_WINDOW=%d -DMATRIX=%d %s",
                               job.sizes.group, SORT_TILE, MERGE_ENTRIES, job.sizes.merge_group,
                               job.sizes.batch, job.sizes.max_window, job.sizes.matrix,
                               exact_math_options(plan));
    // IoU > t where intersection > areas * t / (1 + t). The margins cover the rounding of both.
    float share = params->iou_threshold / (1 + params->iou_threshold);
    job.nms = (struct nms){
        .candidates = job.candidates.count,
        .ranked = (int32_t)apply_limit(job.candidates.count, params->pre_nms_top_n),
        .capacity = (int32_t)(outputs[OUT_SCORES]->shape.dims[0] / job.images),
        .nnapi = job.candidates.nnapi,
        .threshold = params->iou_threshold,
        .close_share = share * (1 + 0x1p-19F) + 0x1p-40F,
        .far_share = share > 0x1p-40F ? share * (1 - 0x1p-19F) : -1,
    };
    job.boxes = scratch_per_image(plan, job.images, job.candidates.count, 4 * sizeof(float));
    job.kept_boxes = scratch_per_image(plan, job.images, job.nms.capacity, 4 * sizeof(float));
    job.kept_candidates = scratch_per_image(plan, job.images, job.nms.capacity, sizeof(int32_t));
    job.kept_counts = scratch_per_image(plan, job.images, 1, sizeof(int32_t));

    suppress(&job, rank_candidates(&job));

    struct encoding box_encoding = encoding_of(outputs[OUT_BOXES]);
    dispatch_per_image(&job, "gather_proposals", job.nms.capacity, 0, 64 + 4 * job.images,
                       ARGS(READS(node->inputs[SCORES]->buffer), READS(job.kept_boxes),
                            READS(job.kept_candidates), READS(job.kept_counts),
                            WRITES(outputs[OUT_SCORES]->buffer), WRITES(outputs[OUT_BOXES]->buffer),
                            WRITES(outputs[OUT_BATCH_INDEX]->buffer),
                            WRITES(outputs[OUT_SCORES]->row_count), VALUE(job.candidates),
                            VALUE(box_encoding), INT(job.images), INT(job.nms.capacity)));
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "nms",
                &(struct nms_job){node, lower_form, node->inputs[SCORES]->shape.dims[0]});
}

const struct op op_generate_proposals = {
    .name = "generate_proposals",
    .inputs =
        {
            {.role = "scores", .dtypes = DTYPES_SCORES},
            {.role = "deltas"},
            {.role = "anchors"},
            {.role = "image_info"},
        },
    .outputs =
        {
            {.role = "scores"},
            {.role = "boxes"},
            {.role = "batch_index", .dtypes = DTYPE_BIT(S32)},
        },
    .check = check,
    .lower = lower,
};
