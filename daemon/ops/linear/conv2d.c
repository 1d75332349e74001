#include "daemon/ops/linear/conv2d.h"

#include <inttypes.h>

bool conv2d_read(struct convolution *convolution, struct convolution_operands operands,
                 struct status *status)
{
    const Armcld__V1__ConvolutionParams *params = operands.params;
    const struct tensor *weights = operands.weights;
    if (!convolution_read(convolution, operands, status))
        return false;
    if (params->has_depth_multiplier)
        return status_fail(status, STATUS_PARAM,
                           "depth_multiplier is %d; only depthwise_conv2d takes it",
                           params->depth_multiplier);

    int64_t channels = convolution->input.channels, outputs = weights->shape.dims[0],
            group_channels = weights->shape.dims[3];
    int64_t groups = group_channels ? channels / group_channels : 0;
    if (!groups || groups * group_channels != channels || outputs % groups)
        return status_fail(
            status, STATUS_CHANNELS,
            "tensor '%s' has shape %s; its last dimension must be the input's %" PRId64
            " channels, or split them into groups that share the outputs evenly",
            weights->name, shape_text(&weights->shape).text, channels);

    struct linear *linear = &convolution->linear;
    linear->depth = linear->column_stride = shape_product(&weights->shape, 1, 4);
    linear->columns = outputs / groups;
    linear->batches = groups;
    linear->grouped = groups > 1;
    linear->depth_stride = 1;
    linear->batch_stride = linear->columns * linear->depth;
    return true;
}

static bool check(struct node *node, struct status *status)
{
    struct convolution convolution;
    return conv2d_read(&convolution, convolution_operands_of(node), status) &&
           require_one_element(node->inputs[3], status) &&
           convolution_finish_check(&convolution, node, status);
}

static void follow_view(const struct tensor *image, int32_t *start, int32_t *row_stride)
{
    if (!image->placement.host)
        return;
    const struct spacing spacing = spacing_of(image, 3);
    *start = spacing.start;
    *row_stride = spacing.pitch;
}

struct gemm conv2d_gemm(const struct convolution *convolution)
{
    const struct image *input = &convolution->input;
    const struct window *window = &convolution->window;
    struct gemm gemm =
        gemm_of(&convolution->linear, input->batch * window->output[0] * window->output[1]);
    gemm.gather = window->size[0] * window->size[1] > 1 ||
                  window->stride[0] * window->stride[1] > 1 || window->output[0] != input->height ||
                  window->output[1] != input->width;

    struct product *p = &gemm.product;
    p->a_row_stride = (int32_t)input->channels;
    p->a_batch_stride = p->channels = (int32_t)(input->channels / convolution->linear.batches);
    p->output_row_stride = (int32_t)linear_channels(&convolution->linear);
    p->output_batch_stride = p->columns;
    follow_view(convolution->linear.input, &p->a_start, &p->a_row_stride);
    follow_view(linear_stored(&convolution->linear), &p->output_start, &p->output_row_stride);
    const struct tensor *addend = convolution->linear.residual.addend;
    if (addend) {
        p->residual_row_stride = (int32_t)addend->shape.dims[3];
        follow_view(addend, &p->residual_start, &p->residual_row_stride);
    }
    p->height = (int32_t)input->height;
    p->width = (int32_t)input->width;
    p->output_height = (int32_t)window->output[0];
    p->output_width = (int32_t)window->output[1];
    p->kernel_height = (int32_t)window->size[0];
    p->kernel_width = (int32_t)window->size[1];
    p->stride_y = (int32_t)window->stride[0];
    p->stride_x = (int32_t)window->stride[1];
    p->dilation_y = (int32_t)window->dilation[0];
    p->dilation_x = (int32_t)window->dilation[1];
    p->top = (int32_t)window->before[0];
    p->left = (int32_t)window->before[1];
    return gemm;
}

void conv2d_lower(struct convolution_operands operands, buffer_id wanted_images, struct plan *plan)
{
    struct convolution convolution;
    if (!conv2d_read(&convolution, operands, &plan->status))
        return;
    struct nhwc_buffers buffers = convolution_enter(&convolution, plan);
    struct gemm gemm = conv2d_gemm(&convolution);
    gemm.input = buffers.input;
    gemm.output = buffers.output;
    gemm.wanted = wanted_images;
    gemm_lower(gemm, plan);
    convolution_leave(&convolution, plan, buffers);
}

static void lower(const struct node *node, struct plan *plan)
{
    conv2d_lower(convolution_operands_of(node), wanted_rows(node, node->inputs[3]), plan);
}

bool conv2d_takes_view(const struct node *node, const Armcld__V1__ConvolutionParams *params,
                       const struct tensor *tensor, const struct placement *placement)
{
    return tensor != node->inputs[1] && tensor->shape.rank == 4 && !node->inputs[0]->rows &&
           params->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC &&
           node->inputs[0]->shape.dims[3] == node->inputs[1]->shape.dims[3] &&
           has_aligned_pixels(tensor, placement);
}

static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    (void)plan;
    return !node->inputs[3] && conv2d_takes_view(node, node->params, tensor, placement);
}

const struct op op_conv2d = {
    .name = "conv2d",
    CONVOLUTION_PORTS(COUNT_PORT),
    .gives_sums = convolution_gives_sums,
    .check = check,
    .lower = lower,
    .takes_view = takes_view,
};
