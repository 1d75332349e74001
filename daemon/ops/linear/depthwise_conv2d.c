#include "daemon/ops/linear/depthwise_conv2d.h"

#include <inttypes.h>

bool depthwise_read(struct convolution *convolution, struct convolution_operands operands,
                    struct status *status)
{
    const Armcld__V1__ConvolutionParams *params = operands.params;
    const struct tensor *weights = operands.weights;
    if (!convolution_read(convolution, operands, status) ||
        (weights->dtype != DTYPE_QSYMM8_PER_CHANNEL &&
         !require_same_dtype(weights, operands.input, status)))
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
    return depthwise_read(&convolution, convolution_operands_of(node), status) &&
           convolution_finish_check(&convolution, node, status);
}

bool depthwise_is_square(const struct convolution *convolution)
{
    const struct window *window = &convolution->window;
    bool dilated = window->dilation[0] > 1 || window->dilation[1] > 1;
    return (window->size[0] == 3 || window->size[0] == 5) && window->size[1] == window->size[0] &&
           window->stride[0] == window->stride[1] && window->stride[0] <= (dilated ? 1 : 2);
}

bool depthwise_tiles(const struct convolution *convolution)
{
    return depthwise_is_square(convolution) &&
           convolution->linear.columns == convolution->input.channels;
}

struct depthwise depthwise_of(const struct convolution *convolution, int lanes, bool is_unsigned)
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
        .flip = flip_for(linear->input, is_unsigned),
        .weight_zero_point = signed_zero_point(linear->weights),
        .row_step = (uint32_t)window->dilation[0] * (uint32_t)(input->width * input->channels),
        .output_row_step =
            (uint32_t)window->dilation[0] * (uint32_t)(window->output[1] * linear->columns),
    };
}

int64_t depthwise_tile_count(int64_t size, int64_t count, int64_t dilation)
{
    int64_t whole = size / (count * dilation);
    return whole * dilation + min64(size - whole * count * dilation, dilation);
}

// Each strip loads a few rows that it does not write, so strips are as long as leaves the device
// busy.
int32_t depthwise_strip_rows(const struct plan *plan, const struct depthwise *d,
                             int64_t items_per_row)
{
    int64_t rows = divide_up(d->output_height, d->dilation_y);
    int64_t wanted_items = (int64_t)plan->device.compute_units * (plan->device.is_cpu ? 16 : 1024);
    if (plan->setting > GROUP_SETTINGS)
        wanted_items = plan->setting == STRIP_SETTINGS ? wanted_items * 4 : wanted_items / 4;
    int64_t strips =
        clamp64(divide_up(wanted_items, items_per_row * d->dilation_y), divide_up(rows, 28), rows);
    return (int32_t)divide_up(rows, strips);
}

void depthwise_launch(const struct convolution *convolution, struct depthwise_launch launch,
                      struct plan *plan)
{
    const struct linear *linear = &convolution->linear;
    const bool is_float = linear_is_float(linear);
    struct packed packed = {0};
    if (is_float)
        packed.weights =
            pack_reals(plan, linear, launch.dispatch.program, launch.layout.panel, sizeof(float));
    else
        packed = pack_integers(plan, linear, &launch.stage, launch.layout);

    const struct nhwc_buffers buffers =
        launch.is_planar
            ? (struct nhwc_buffers){linear->input->buffer, linear_stored(linear)->buffer}
            : convolution_enter(convolution, plan);
    const struct real_stage stage = stage_for_reals(linear);
    const struct tensor *rows = linear->input->rows;
    launch.geometry.is_counted = rows != NULL;
    const struct arg last = !launch.is_planar     ? READS(rows ? rows->row_count : 0)
                            : launch.group_planes ? INT(launch.group_planes)
                                                  : NO_ARG;
    launch.dispatch.global[2] = convolution->input.batch;
    launch.dispatch.args = ARGS(WRITES(buffers.output), READS(buffers.input), READS(packed.weights),
                                READS(packed.table), VALUE(launch.geometry),
                                is_float ? VALUE(stage) : VALUE(launch.stage.argument), last);
    plan_dispatch(plan, launch.dispatch);
    if (!launch.is_planar)
        convolution_leave(convolution, plan, buffers);
}

void depthwise_lower(struct convolution_operands operands, struct plan *plan)
{
    struct convolution convolution;
    if (depthwise_read(&convolution, operands, &plan->status))
        plan_choose(plan, "depthwise", &convolution);
}

static void lower(const struct node *node, struct plan *plan)
{
    depthwise_lower(convolution_operands_of(node), plan);
}

const struct op op_depthwise_conv2d = {
    .name = "depthwise_conv2d",
    CONVOLUTION_PORTS(),
    .gives_sums = convolution_gives_sums,
    .check = check,
    .lower = lower,
};
