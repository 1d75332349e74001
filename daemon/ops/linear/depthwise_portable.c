// The portable variants of depthwise_conv2d.
#include <stdio.h>

#include "daemon/ops/linear/depthwise_conv2d.h"

enum { STAGED_GROUP = 64, STAGED_BYTES = 4096 };

// How many planes of input, and of output, a work-group can hold.
static int64_t staged_capacity(const struct convolution *convolution)
{
    const struct image *input = &convolution->input;
    const int64_t *output = convolution->window.output;
    return STAGED_BYTES / max64(max64(input->height * input->width, output[0] * output[1]), 1);
}

static program_id strip_program(const struct convolution *convolution, const char *source,
                                const char *options, int columns, bool use_dot, struct plan *plan)
{
    return plan_program(
        plan, source,
        "%s -DCOLUMNS=%d -DSIZE=%d -DSTRIDE=%d -DUSE_DOT=%d -DWEIGHT_ZERO_POINT=%d %s", options,
        columns, (int)convolution->window.size[0], (int)convolution->window.stride[0], use_dot,
        use_dot && has_weight_zero_point(&convolution->linear),
        use_dot ? plan->dialect.dot.option : "");
}

// Fills in all but the dispatch's program, kernel and range.
static struct options begin(struct depthwise_launch *launch, const struct convolution *convolution,
                            bool use_dot, struct plan *plan)
{
    const struct linear *linear = &convolution->linear;
    const bool is_float = linear_is_float(linear);
    const int lanes = use_dot ? 4 : lanes_for(plan, linear), panel = launch->is_planar ? 1 : lanes;
    const bool is_unsigned = !use_dot || plan->dialect.dot.takes_unsigned;
    launch->geometry = depthwise_of(convolution, lanes, is_unsigned);
    if (!is_float)
        launch->stage = stage_plan(linear, plan);
    launch->layout = (struct weight_layout){
        panel, 1, panel, 1, zero_point_for(linear->input, is_unsigned), .taps = 1};
    launch->dispatch.local[0] = plan_set_group_size(plan, plan->device.is_cpu ? 16 : 64);
    // Planes are aligned only if both widths are.
    const int64_t row_length = launch->is_planar
                                   ? launch->geometry.width | launch->geometry.output_width
                                   : linear->columns;
    return lane_options(plan, linear, is_float ? NULL : &launch->stage, lanes, row_length);
}

static void finish(struct depthwise_launch *launch, const struct convolution *convolution,
                   const char *kernel, int64_t across, int64_t down, struct plan *plan)
{
    launch->dispatch.kernel = kernel;
    launch->dispatch.global[0] = (size_t)across;
    launch->dispatch.global[1] = (size_t)down;
    depthwise_launch(convolution, *launch, plan);
}

static void lower_general(const void *job, struct plan *plan)
{
    const int columns = plan->dialect.has_few_registers ? 2 : 4;
    struct depthwise_launch launch = {0};
    const struct options options = begin(&launch, job, false, plan);
    const struct depthwise *d = &launch.geometry;
    launch.dispatch.program =
        plan_program(plan, "linear/depthwise_general.cl", "%s -DCOLUMNS=%d -DMULTIPLIES=%d",
                     options.text, columns, d->output_channels != d->channels);
    launch.dispatch.work = (int64_t)d->kernel_height * d->kernel_width * columns * 6;
    launch.dispatch.local[0] =
        plan_group_size(plan, launch.dispatch.local[0], launch.dispatch.work);
    finish(&launch, job, "depthwise_general", divide_up(d->output_width, columns) * d->vectors,
           d->output_height, plan);
}

static void lower_strips(const struct convolution *convolution, bool use_dot, struct plan *plan)
{
    struct depthwise_launch launch = {0};
    const struct options options = begin(&launch, convolution, use_dot, plan);
    struct depthwise *d = &launch.geometry;
    const int columns = d->stride_y == 2 && d->kernel_height == 3 ? 1 : 2;
    const int64_t across =
        depthwise_tile_count(d->output_width, columns, d->dilation_x) * d->vectors;
    d->strip_rows = depthwise_strip_rows(plan, d, across * convolution->input.batch);
    launch.dispatch.program = strip_program(convolution, "linear/depthwise_tiled.cl", options.text,
                                            columns, use_dot, plan);
    finish(&launch, convolution, "depthwise_tiled", across,
           depthwise_tile_count(d->output_height, d->strip_rows, d->dilation_y), plan);
}

static void lower_tiled(const void *job, struct plan *plan)
{
    lower_strips(job, false, plan);
}

static void lower_tiled_dot(const void *job, struct plan *plan)
{
    lower_strips(job, true, plan);
}

static void lower_planar(const void *job, struct plan *plan)
{
    const struct convolution *convolution = job;
    struct depthwise_launch launch = {.is_planar = true};
    const struct options options = begin(&launch, convolution, true, plan);
    struct depthwise *d = &launch.geometry;
    d->vectors = (int32_t)divide_up(d->output_width, 4);
    const int64_t across = (int64_t)d->vectors * d->channels;
    d->strip_rows = depthwise_strip_rows(plan, d, across * convolution->input.batch);
    launch.dispatch.program =
        strip_program(convolution, "linear/depthwise_planar.cl", options.text, 1, true, plan);
    finish(&launch, convolution, "depthwise_planar",
           across * divide_up(d->output_height, d->strip_rows), 1, plan);
}

static void lower_staged(const void *job, struct plan *plan)
{
    const struct convolution *convolution = job;
    struct depthwise_launch launch = {.is_planar = true};
    const struct options options = begin(&launch, convolution, true, plan);
    struct depthwise *d = &launch.geometry;
    d->vectors = (int32_t)divide_up(d->output_width, 4);
    const int64_t lines = STAGED_GROUP / d->vectors, capacity = staged_capacity(convolution);
    const int64_t items_per_row = (int64_t)d->vectors * d->channels * convolution->input.batch;
    // Enough strips to fill the work-group, and the device.
    const int64_t strips =
        clamp64(divide_up(d->output_height, depthwise_strip_rows(plan, d, items_per_row)),
                divide_up(lines, capacity), lines);
    d->strip_rows = (int32_t)divide_up(d->output_height, strips);
    launch.group_planes = min64(lines / divide_up(d->output_height, d->strip_rows), capacity);
    char all[2 * sizeof(struct options)];
    snprintf(all, sizeof(all), "%s -DSTAGED_BYTES=%d -DGROUP_SIZE=%d", options.text, STAGED_BYTES,
             STAGED_GROUP);
    launch.dispatch.program =
        strip_program(convolution, "linear/depthwise_planar.cl", all, 1, true, plan);
    launch.dispatch.local[0] = STAGED_GROUP;
    finish(&launch, convolution, "depthwise_planar_staged",
           STAGED_GROUP * divide_up(d->channels, launch.group_planes), 1, plan);
}

// Unpacked, 25 taps take more registers than a GPU has to spare.
static bool fits_tiled(const void *job, const struct plan *plan)
{
    const struct convolution *convolution = job;
    return depthwise_tiles(convolution) &&
           (convolution->window.size[0] == 3 || plan->device.is_cpu);
}

static bool fits_dot(const void *job, const struct plan *plan)
{
    (void)plan;
    const struct convolution *convolution = job;
    return depthwise_tiles(convolution) && !linear_is_float(&convolution->linear);
}

static bool fits_planar(const void *job, const struct plan *plan)
{
    const struct convolution *convolution = job;
    const int64_t *dilation = convolution->window.dilation;
    return fits_dot(job, plan) && convolution->layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW &&
           dilation[0] == 1 && dilation[1] == 1;
}

static bool fits_staged(const void *job, const struct plan *plan)
{
    const struct convolution *convolution = job;
    return fits_planar(job, plan) && staged_capacity(convolution) &&
           convolution->window.output[1] <= 4L * STAGED_GROUP &&
           dtype_info(convolution->linear.output->dtype)->size == 1 &&
           plan->device.local_memory_bytes >= 3UL * STAGED_BYTES;
}

static bool dot_is_fast(const void *job, const struct plan *plan)
{
    (void)job;
    return *plan->dialect.dot.option && !plan->device.is_cpu;
}

// Long rows load well as they are.
static bool staged_is_fast(const void *job, const struct plan *plan)
{
    return plan->dialect.fast_local_memory && ((const struct convolution *)job)->input.width < 48;
}

const struct variant variant_depthwise_planar_staged = {
    .name = "depthwise.planar_staged",
    .group_size = STAGED_GROUP,
    .fits = fits_staged,
    .pays = staged_is_fast,
    .rank = 50,
    .lower = lower_staged,
};

const struct variant variant_depthwise_planar = {
    .name = "depthwise.planar",
    .fits = fits_planar,
    .pays = dot_is_fast,
    .rank = 40,
    .lower = lower_planar,
    .settings = STRIP_SETTINGS,
};

const struct variant variant_depthwise_tiled_dot = {
    .name = "depthwise.tiled_dot",
    .fits = fits_dot,
    .pays = dot_is_fast,
    .rank = 30,
    .lower = lower_tiled_dot,
    .settings = STRIP_SETTINGS,
};

const struct variant variant_depthwise_tiled = {
    .name = "depthwise.tiled",
    .fits = fits_tiled,
    .rank = 20,
    .lower = lower_tiled,
    .settings = STRIP_SETTINGS,
};

const struct variant variant_depthwise_general = {
    .name = "depthwise.general",
    .rank = 10,
    .lower = lower_general,
    .settings = GROUP_SETTINGS,
};
