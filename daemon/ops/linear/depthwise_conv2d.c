#include <inttypes.h>
#include <stdio.h>

#include "daemon/ops/linear/depthwise.h"
#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/separable.h"
#include "daemon/ops/linear/weights.h"

enum { X86_CHANNELS = 16, STAGED_GROUP = 64, STAGED_BYTES = 4096 };

static const struct variant tiled_dot = {"depthwise.tiled_dot", "depthwise_conv2d", 0, 1};
static const struct variant x86 = {"depthwise.x86_avx2", "depthwise_conv2d", FEATURE_X86_AVX2, 1};
static const struct variant planar = {"depthwise.planar", "depthwise_conv2d", 0, 1};
static const struct variant staged = {"depthwise.planar_staged", "depthwise_conv2d", 0,
                                      STAGED_GROUP};
static const struct variant tiled = {"depthwise.tiled", "depthwise_conv2d", 0, 1};
static const struct variant general = {"depthwise.general", "depthwise_conv2d", 0, 1};

bool depthwise_read(struct convolution *convolution, const struct node *node, struct status *status)
{
    const Armcld__V1__ConvolutionParams *params = node->params;
    const struct tensor *weights = node->inputs[1];
    if (!convolution_read(convolution, node, status) ||
        (weights->dtype != DTYPE_QSYMM8_PER_CHANNEL &&
         !require_same_dtype(weights, node->inputs[0], status)))
        return false;

    int64_t channels = convolution->input.channels, outputs = weights->shape.dims[3];
    int64_t multiplier = params->has_depth_multiplier ? params->depth_multiplier
                                                      : max64(outputs / max64(channels, 1), 1);
    if (multiplier < 1)
        return status_fail(status, STATUS_PARAM,
                           "depth_multiplier is %" PRId64 "; it must be at least 1", multiplier);
    if (weights->shape.dims[0] != 1)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; its first dimension must be 1", weights->name,
                           shape_text(&weights->shape).text);
    if (outputs != channels * multiplier)
        return status_fail(status, STATUS_CHANNELS,
                           "tensor '%s' has %" PRId64 " channels; %" PRId64
                           " input channels with depth_multiplier %" PRId64 " need %" PRId64,
                           weights->name, outputs, channels, multiplier, channels * multiplier);

    struct linear *linear = &convolution->linear;
    linear->depth = shape_product(&weights->shape, 1, 3);
    linear->columns = linear->depth_stride = outputs;
    linear->batches = linear->column_stride = 1;
    linear->channel_axis = 3;
    return true;
}

static bool check(struct node *node, struct status *status)
{
    struct convolution convolution;
    return depthwise_read(&convolution, node, status) &&
           convolution_finish_check(&convolution, node, status);
}

bool depthwise_tiles(const struct convolution *convolution)
{
    const struct window *window = &convolution->window;
    bool dilated = window->dilation[0] > 1 || window->dilation[1] > 1;
    return (window->size[0] == 3 || window->size[0] == 5) && window->size[1] == window->size[0] &&
           convolution->linear.columns == convolution->input.channels &&
           window->stride[0] == window->stride[1] && window->stride[0] <= (dilated ? 1 : 2);
}

// How many planes of input, and of output, a work-group can hold.
static int64_t staged_capacity(const struct convolution *convolution)
{
    const struct image *input = &convolution->input;
    const int64_t *output = convolution->window.output;
    return STAGED_BYTES / max64(max64(input->height * input->width, output[0] * output[1]), 1);
}

static const struct variant *choose_variant(const struct convolution *convolution,
                                            struct plan *plan)
{
    bool fits = depthwise_tiles(convolution);
    const struct variant *dot = fits && !linear_is_float(&convolution->linear) ? &tiled_dot : NULL;
    bool dot_is_fast = *dot_option(plan->device.features) && !plan->device.is_cpu;
    // Unpacked, 25 taps take more registers than a GPU has to spare.
    bool plain_fits = fits && (convolution->window.size[0] == 3 || plan->device.is_cpu);
    const struct linear *linear = &convolution->linear;
    bool x86_fits = dot && linear->columns >= X86_CHANNELS && tensor_elements(linear->input) &&
                    dtype_info(linear->output->dtype)->size == 1;
    const struct window *window = &convolution->window;
    bool planar_fits = dot && convolution->layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW &&
                       window->dilation[0] == 1 && window->dilation[1] == 1;
    bool staged_fits = planar_fits && staged_capacity(convolution) &&
                       window->output[1] <= 4 * STAGED_GROUP &&
                       dtype_info(linear->output->dtype)->size == 1 &&
                       plan->device.local_memory_bytes >= 3 * STAGED_BYTES;
    // Long rows load well as they are. On Mali, local memory is only the cache.
    bool staged_is_fast =
        (plan->device.features & FEATURE_PTX_DP4A) && convolution->input.width < 48;
    const struct variant *ranked[] = {x86_fits ? &x86 : NULL,
                                      staged_is_fast && staged_fits ? &staged : NULL,
                                      dot_is_fast && planar_fits ? &planar : NULL,
                                      dot_is_fast ? dot : NULL,
                                      plain_fits ? &tiled : NULL,
                                      &general,
                                      dot,
                                      planar_fits ? &planar : NULL,
                                      staged_fits ? &staged : NULL};
    return plan_variant(plan, ranked, COUNT_OF(ranked));
}

struct depthwise depthwise_of(const struct convolution *convolution, int lanes, bool use_dot)
{
    const struct linear *linear = &convolution->linear;
    const struct image *input = &convolution->input;
    const struct window *window = &convolution->window;
    return (struct depthwise){
        .height = (int32_t)input->height,
        .width = (int32_t)input->width,
        .channels = (int32_t)input->channels,
        .output_height = (int32_t)window->output[0],
        .output_width = (int32_t)window->output[1],
        .output_channels = (int32_t)linear->columns,
        .kernel_height = (int32_t)window->size[0],
        .kernel_width = (int32_t)window->size[1],
        .stride_y = (int32_t)window->stride[0],
        .stride_x = (int32_t)window->stride[1],
        .dilation_y = (int32_t)window->dilation[0],
        .dilation_x = (int32_t)window->dilation[1],
        .top = (int32_t)window->before[0],
        .left = (int32_t)window->before[1],
        .vectors = (int32_t)divide_up(linear->columns, lanes),
        .fill = zero_point_bytes(linear->input),
        .flip = flip_to_signed(linear->input) ^ (use_dot ? 0 : 0x80808080U),
        .weight_zero_point = signed_zero_point(linear->weights),
    };
}

// Tiles of `count` outputs that lie `dilation` apart, enough to cover `size`.
static int64_t tile_count(int64_t size, int64_t count, int64_t dilation)
{
    int64_t whole = size / (count * dilation);
    return whole * dilation + min64(size - whole * count * dilation, dilation);
}

// Each strip loads a few rows that it does not write, so strips are as long as leaves the device
// busy.
static int32_t strip_rows(const struct device_info *device, const struct depthwise *d,
                          int64_t items_per_row)
{
    int64_t rows = divide_up(d->output_height, d->dilation_y);
    int64_t wanted_items = (int64_t)device->compute_units * (device->is_cpu ? 16 : 1024);
    int64_t strips =
        clamp64(divide_up(wanted_items, items_per_row * d->dilation_y), divide_up(rows, 28), rows);
    return (int32_t)divide_up(rows, strips);
}

static struct dispatch general_dispatch(const struct depthwise *d, const char *options,
                                        struct plan *plan)
{
    enum { COLUMNS = 4 };
    return (struct dispatch){
        .program =
            plan_program(plan, "linear/depthwise_general.cl", "%s -DCOLUMNS=%d", options, COLUMNS),
        .kernel = "depthwise_general",
        .global = {divide_up(d->output_width, COLUMNS) * d->vectors, d->output_height}};
}

static program_id strip_program(const struct convolution *convolution, const char *source,
                                const char *options, int columns, bool use_dot, struct plan *plan)
{
    return plan_program(
        plan, source,
        "%s -DCOLUMNS=%d -DSIZE=%d -DSTRIDE=%d -DUSE_DOT=%d -DWEIGHT_ZERO_POINT=%d %s", options,
        columns, (int)convolution->window.size[0], (int)convolution->window.stride[0], use_dot,
        use_dot && has_weight_zero_point(&convolution->linear),
        use_dot ? dot_option(plan->device.features) : "");
}

// This and the next two also set how the work is divided.
static struct dispatch planar_dispatch(const struct convolution *convolution, struct depthwise *d,
                                       const char *options, struct plan *plan)
{
    d->vectors = (int32_t)divide_up(d->output_width, 4);
    int64_t across = (int64_t)d->vectors * d->channels;
    d->strip_rows = strip_rows(&plan->device, d, across * convolution->input.batch);
    return (struct dispatch){
        .program = strip_program(convolution, "linear/depthwise_planar.cl", options, 1, true, plan),
        .kernel = "depthwise_planar",
        .global = {across * divide_up(d->output_height, d->strip_rows), 1}};
}

static struct dispatch staged_dispatch(const struct convolution *convolution, struct depthwise *d,
                                       const char *options, int64_t *group_planes,
                                       struct plan *plan)
{
    d->vectors = (int32_t)divide_up(d->output_width, 4);
    int64_t lines = STAGED_GROUP / d->vectors, capacity = staged_capacity(convolution);
    int64_t items_per_row = (int64_t)d->vectors * d->channels * convolution->input.batch;
    // Enough strips to fill the work-group, and the device.
    int64_t strips =
        clamp64(divide_up(d->output_height, strip_rows(&plan->device, d, items_per_row)),
                divide_up(lines, capacity), lines);
    d->strip_rows = (int32_t)divide_up(d->output_height, strips);
    *group_planes = min64(lines / divide_up(d->output_height, d->strip_rows), capacity);
    char all[2 * sizeof(struct options)];
    snprintf(all, sizeof(all), "%s -DSTAGED_BYTES=%d -DGROUP_SIZE=%d", options, STAGED_BYTES,
             STAGED_GROUP);
    return (struct dispatch){
        .program = strip_program(convolution, "linear/depthwise_planar.cl", all, 1, true, plan),
        .kernel = "depthwise_planar_staged",
        .global = {STAGED_GROUP * divide_up(d->channels, *group_planes), 1},
        .local = {STAGED_GROUP}};
}

static struct dispatch tiled_dispatch(const struct convolution *convolution, struct depthwise *d,
                                      const char *options, bool use_dot, struct plan *plan)
{
    int columns = d->stride_y == 2 && d->kernel_height == 3 ? 1 : 2;
    int64_t across = tile_count(d->output_width, columns, d->dilation_x) * d->vectors;
    d->strip_rows = strip_rows(&plan->device, d, across * convolution->input.batch);
    return (struct dispatch){
        .program = strip_program(convolution, "linear/depthwise_tiled.cl", options, columns,
                                 use_dot, plan),
        .kernel = "depthwise_tiled",
        .global = {across, tile_count(d->output_height, d->strip_rows, d->dilation_y)}};
}

static struct dispatch x86_dispatch(const struct linear *linear, const struct depthwise *d,
                                    const char *options, struct plan *plan)
{
    // Output pixels whose inputs stay in the first cache from one vector of channels to the next.
    enum { SEGMENT = 32 };
    return (struct dispatch){
        .program = plan_program(
            plan, "x86/depthwise.cl", "%s -DSIZE=%d -DSTRIDE=%d -DUNSIGNED_INPUT=%d -DSEGMENT=%d",
            options, d->kernel_width, d->stride_x, linear->input->dtype == DTYPE_QASYMM8, SEGMENT),
        .kernel = "depthwise_x86",
        .global = {tile_count(d->output_width, SEGMENT, d->dilation_x), d->output_height},
        .local = {1}};
}

static void lower(const struct node *node, struct plan *plan)
{
    struct convolution convolution;
    if (!depthwise_read(&convolution, node, &plan->status))
        return;
    const struct linear *linear = &convolution.linear;
    const struct variant *variant = choose_variant(&convolution, plan);
    bool is_planar = variant == &planar || variant == &staged;
    bool use_dot = variant == &tiled_dot || is_planar;
    bool is_float = linear_is_float(linear);
    int lanes = use_dot ? 4 : device_lanes(&plan->device);

    struct depthwise d =
        depthwise_of(&convolution, variant == &x86 ? X86_CHANNELS : lanes, use_dot);
    struct stage_setup stage = is_float ? (struct stage_setup){0} : stage_plan(linear, plan);
    // Planes are aligned only if both widths are.
    int64_t row_length = is_planar ? d.width | d.output_width : linear->columns;
    struct options options =
        lane_options(&plan->device, linear, is_float ? NULL : &stage, lanes, row_length);

    struct dispatch dispatch;
    struct weight_layout layout;
    int64_t group_planes = 0;
    if (variant == &x86) {
        dispatch = x86_dispatch(linear, &d, options.text, plan);
        layout = (struct weight_layout){X86_CHANNELS * d.vectors, 1, X86_CHANNELS, 1, 0};
    } else {
        dispatch = variant == &general ? general_dispatch(&d, options.text, plan)
                   : variant == &staged
                       ? staged_dispatch(&convolution, &d, options.text, &group_planes, plan)
                   : variant == &planar
                       ? planar_dispatch(&convolution, &d, options.text, plan)
                       : tiled_dispatch(&convolution, &d, options.text, use_dot, plan);
        if (!dispatch.local[0])
            dispatch.local[0] =
                (size_t)min64(plan->device.is_cpu ? 16 : 64, (int64_t)plan->device.max_group_size);
        int panel = is_planar ? 1 : lanes;
        layout = (struct weight_layout){panel, 1, panel, 1,
                                        signed_zero_point(linear->input) + (use_dot ? 0 : 128)};
    }
    dispatch.global[2] = convolution.input.batch;

    struct packed packed = {0};
    if (is_float)
        packed.weights = pack_reals(plan, linear, dispatch.program, lanes);
    else
        packed = pack_integers(plan, linear, &stage, layout);

    // Those kernels need no transposes.
    if (is_planar)
        convolution.layout = ARMCLD__V1__LAYOUT__LAYOUT_NHWC;
    struct nhwc_buffers buffers = convolution_enter(&convolution, plan);
    struct real_range range = stage_real_range(linear);
    dispatch.args =
        ARGS(WRITES(buffers.output), READS(buffers.input), READS(packed.weights),
             READS(packed.table), VALUE(d), is_float ? VALUE(range) : VALUE(stage.argument),
             group_planes ? INT(group_planes) : NO_ARG);
    plan_dispatch(plan, dispatch);
    convolution_leave(&convolution, plan, buffers);
}

const struct op op_depthwise_conv2d = {
    .name = "depthwise_conv2d",
    CONVOLUTION_PORTS,
    .variants = (const struct variant *const[]){&x86, &staged, &planar, &tiled_dot, &tiled,
                                                &general, &variant_separable, NULL},
    .gives_sums = convolution_gives_sums,
    .check = check,
    .lower = lower,
};
