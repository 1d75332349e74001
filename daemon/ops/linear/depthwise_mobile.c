// The variants of depthwise_conv2d that fit in the registers of a phone's GPU.
#include "daemon/ops/linear/depthwise_conv2d.h"

// The kernels on a dot product subtract the weights' zero point by a product with its negative.
static bool can_use_dot(const struct linear *linear)
{
    return !linear_is_float(linear) && signed_zero_point(linear->weights) != INT8_MIN;
}

// Fills in all but the dispatch's kernel and range.
static struct depthwise_launch begin(const struct convolution *convolution, const char *source,
                                     int columns, bool use_dot, struct plan *plan)
{
    const struct linear *linear = &convolution->linear;
    const bool is_float = linear_is_float(linear),
               is_unsigned = !use_dot || plan->dialect.dot.takes_unsigned;
    const int size = (int)convolution->window.size[0];
    struct depthwise_launch launch = {.geometry = depthwise_of(convolution, 4, is_unsigned),
                                      .layout = {4, use_dot ? 4 : 1, 4, use_dot ? 4 : 1,
                                                 zero_point_for(linear->input, is_unsigned),
                                                 .taps = size, .skips_padding = true},
                                      .dispatch.local = {plan_set_group_size(plan, 64)}};
    if (!is_float)
        launch.stage = stage_plan(linear, plan);
    launch.dispatch.program = plan_program(
        plan, source,
        "%s -DCOLUMNS=%d -DSIZE=%d -DSTRIDE=%d -DUSE_DOT=%d -DFLIP=%#x -DWEIGHT_ZERO_POINT=%d %s",
        lane_options(plan, linear, is_float ? NULL : &launch.stage, 4, linear->columns).text,
        columns, size, launch.geometry.stride_x, use_dot, use_dot ? launch.geometry.flip : 0,
        use_dot && has_weight_zero_point(linear), use_dot ? plan->dialect.dot.option : "");
    return launch;
}

static void lower_columns(const void *job, struct plan *plan)
{
    const struct convolution *convolution = job;
    struct depthwise_launch launch =
        begin(convolution, "linear/depthwise_column.cl", 1, true, plan);
    struct depthwise *d = &launch.geometry;
    const int64_t across = (int64_t)d->output_width * d->vectors;
    d->strip_rows = depthwise_strip_rows(plan, d, across * convolution->input.batch);
    launch.dispatch.kernel = "depthwise_column";
    launch.dispatch.global[0] = (size_t)across;
    launch.dispatch.global[1] =
        (size_t)depthwise_tile_count(d->output_height, d->strip_rows, d->dilation_y);
    depthwise_launch(convolution, launch, plan);
}

static void lower_rows(const void *job, struct plan *plan)
{
    const struct convolution *convolution = job;
    const bool use_dot = convolution->window.size[0] == 5 && *plan->dialect.dot.option &&
                         can_use_dot(&convolution->linear);
    const int columns =
        convolution->window.stride[0] == 1 && linear_is_float(&convolution->linear) ? 4 : 2;
    struct depthwise_launch launch =
        begin(convolution, "linear/depthwise_row.cl", columns, use_dot, plan);
    const struct depthwise *d = &launch.geometry;
    launch.dispatch.kernel = "depthwise_row";
    launch.dispatch.global[0] =
        (size_t)(depthwise_tile_count(d->output_width, columns, d->dilation_x) * d->vectors);
    launch.dispatch.global[1] = (size_t)d->output_height;
    depthwise_launch(convolution, launch, plan);
}

// These load a pixel even for the padding, so there must be one.
static bool fits_rows(const void *job, const struct plan *plan)
{
    (void)plan;
    return depthwise_tiles(job) && tensor_elements(((const struct convolution *)job)->linear.input);
}

static bool fits_columns(const void *job, const struct plan *plan)
{
    const struct convolution *convolution = job;
    return fits_rows(job, plan) && convolution->window.size[0] == 3 &&
           can_use_dot(&convolution->linear);
}

static bool has_few_registers(const void *job, const struct plan *plan)
{
    (void)job;
    return plan->dialect.has_few_registers;
}

static bool also_has_a_dot(const void *job, const struct plan *plan)
{
    return has_few_registers(job, plan) && *plan->dialect.dot.option;
}

const struct variant variant_depthwise_columns = {
    .name = "depthwise.columns",
    .fits = fits_columns,
    .pays = also_has_a_dot,
    .rank = 36,
    .lower = lower_columns,
    .settings = STRIP_SETTINGS,
};

const struct variant variant_depthwise_rows = {
    .name = "depthwise.rows",
    .fits = fits_rows,
    .pays = has_few_registers,
    .rank = 35,
    .lower = lower_rows,
    .settings = GROUP_SETTINGS,
};
