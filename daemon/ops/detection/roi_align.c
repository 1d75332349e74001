#include <inttypes.h>

#include <math.h>

#include "daemon/ops/detection/common.h"
#include "kernels/abi/roi_align.h"

enum { INPUT, BOXES, BATCH_INDEX, COUNT, COARSER };
enum { MAX_SAMPLING_RATIO = 256, MAX_LEVELS = 8, CHANNELS_PER_ITEM = 8, SAMPLE_WORK = 64 };

static size_t level_count(const struct node *node)
{
    return node->inputs[COARSER] ? 1 + node->input_count - COARSER : 1;
}

static const struct tensor *level_of(const struct node *node, size_t level)
{
    return node->inputs[level ? COARSER + level - 1 : INPUT];
}

static bool describe(const struct node *node, size_t level, struct pooling *job,
                     struct status *status)
{
    const Armcld__V1__RoiAlignParams *params = node->params;
    const struct tensor *input = level_of(node, level);
    struct image image = image_of(&input->shape, params->layout);
    int64_t bins[2] = {0}, samples[2] = {0};
    float scale[2] = {1, 1};
    if (!read_ints("output_size", params->output_size, params->n_output_size, 2, 1, bins, status) ||
        !read_ints("sampling_ratio", params->sampling_ratio, params->n_sampling_ratio, 2, 0,
                   samples, status) ||
        !read_positive("spatial_scale", params->spatial_scale, params->n_spatial_scale, 2, scale,
                       status))
        return false;
    if (max64(samples[0], samples[1]) > MAX_SAMPLING_RATIO)
        return status_fail(status, STATUS_LIMIT, "sampling_ratio has %" PRId64 "; the limit is %d",
                           max64(samples[0], samples[1]), MAX_SAMPLING_RATIO);
    if (!image.height || !image.width)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; its height and width must be at least 1",
                           input->name, shape_text(&input->shape).text);
    *job = (struct pooling){
        .input = encoding_of(input),
        .boxes = encoding_of(node->inputs[BOXES]),
        .output = encoding_of(node->outputs[0]),
        .y = {(int32_t)image.height, (int32_t)image.y_stride, (int32_t)bins[0], (int32_t)samples[0],
              ldexpf(scale[0], -(int)level)},
        .x = {(int32_t)image.width, (int32_t)image.x_stride, (int32_t)bins[1], (int32_t)samples[1],
              ldexpf(scale[1], -(int)level)},
        .images = (int32_t)image.batch,
        .channels = (int32_t)image.channels,
        .channel_stride = (int32_t)image.channel_stride,
        .planar = params->layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW,
        .nnapi = is_nnapi(params->convention),
        .aligned = params->aligned,
        .is_first = !level,
        .next_area = level < params->n_level_sizes ? powf(params->level_sizes[level], 2) : NAN,
        .least_area = level ? powf(params->level_sizes[level - 1], 2) : 0,
    };
    return true;
}

// Without a sampling ratio, one bin can cover the whole image. But all of a box's bins together
// cover it only once.
static int64_t most_samples(int ratio, int size, int bins)
{
    return ratio ?: 2 + divide_up(size, bins);
}

static bool check_levels(const struct node *node, struct status *status)
{
    const Armcld__V1__RoiAlignParams *params = node->params;
    const size_t levels = level_count(node);
    float sizes[MAX_LEVELS] = {0};
    if (levels > MAX_LEVELS)
        return status_fail(status, STATUS_LIMIT, "there are %zu levels; the limit is %d", levels,
                           MAX_LEVELS);
    if (!read_positive("level_sizes", params->level_sizes, params->n_level_sizes, levels - 1, sizes,
                       status))
        return false;
    for (size_t i = 1; i + 1 < levels; i++)
        if (sizes[i] < sizes[i - 1])
            return status_fail(status, STATUS_PARAM,
                               "level_sizes[%zu] is %g; it must not be below the one before, %g", i,
                               sizes[i], sizes[i - 1]);
    const struct image first = image_of(&node->inputs[INPUT]->shape, params->layout);
    for (size_t level = 0; level < levels; level++) {
        const struct tensor *input = level_of(node, level);
        const struct image own = image_of(&input->shape, params->layout);
        struct pooling job;
        if (!require_companion(input, node->inputs[INPUT], node->inputs[INPUT]->dtype, status) ||
            !require_shape(
                input,
                image_shape(params->layout, first.batch, own.height, own.width, first.channels),
                status) ||
            !describe(node, level, &job, status) ||
            !require_terms(input,
                           most_samples(job.y.samples, job.y.size, 1) *
                               most_samples(job.x.samples, job.x.size, 1),
                           MAX_ROW_TERMS, status))
            return false;
    }
    return true;
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__RoiAlignParams *params = node->params;
    const struct tensor *input = node->inputs[INPUT], *boxes = node->inputs[BOXES];
    struct tensor *output = node->outputs[0];
    struct pooling job;
    int64_t rows = boxes->shape.dims[0];
    if (!require_companion(boxes, input, DTYPE_QASYMM16, status) ||
        !require_companion(output, input, input->dtype, status) ||
        !require_rank(input, 4, 4, status) || !require_rank(boxes, 2, 2, status) ||
        !require_shape(boxes, SHAPE(rows, 4), status) ||
        !require_shape(node->inputs[BATCH_INDEX], SHAPE(rows), status) ||
        !require_one_element(node->inputs[COUNT], status) || !check_levels(node, status) ||
        !describe(node, 0, &job, status))
        return false;
    output->shape = image_shape(params->layout, rows, job.y.bins, job.x.bins, job.channels);
    return find_rows(node, BOXES, BATCH_INDEX, &output->rows, status);
}

static void lower_level(const struct node *node, size_t level, struct plan *plan)
{
    const struct tensor *output = node->outputs[0];
    struct pooling job;
    if (!describe(node, level, &job, &plan->status))
        return;
    const buffer_id wanted = wanted_rows(node, node->inputs[COUNT]);
    job.is_counted = wanted != 0;
    job.items = (int32_t)(output->shape.dims[0] * job.y.bins * job.x.bins *
                          divide_up(job.channels, CHANNELS_PER_ITEM));
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(plan, "detection/roi_align.cl", "%s", exact_math_options(plan)),
            .kernel = "roi_align",
            .args = ARGS(READS(level_of(node, level)->buffer), READS(node->inputs[BOXES]->buffer),
                         READS(node->inputs[BATCH_INDEX]->buffer), READS(wanted),
                         step_state(output->buffer, !level), VALUE(job)),
            .global = {(size_t)job.items, 1, 1},
            .work = SAMPLE_WORK * most_samples(job.y.samples, job.y.size, job.y.bins) *
                    most_samples(job.x.samples, job.x.size, job.x.bins),
        });
}

static void lower(const void *node, struct plan *plan)
{
    for (size_t level = 0; level < level_count(node); level++)
        lower_level(node, level, plan);
}

const struct variant variant_roi_align_portable = {.name = "roi_align.portable", .lower = lower};

const struct op op_roi_align = {
    .name = "roi_align",
    .inputs =
        {
            {.role = "input", .dtypes = DTYPES_SCORES},
            {.role = "boxes", .variable_rows = true},
            {.role = "batch_index", .dtypes = DTYPE_BIT(S32), .variable_rows = true},
            COUNT_PORT,
            {.role = "coarser", .optional = true, .repeats = true},
        },
    .outputs = {{.role = "output"}},
    .check = check,
    .family = "roi_align",
};
