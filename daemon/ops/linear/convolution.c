#include "daemon/ops/linear/convolution.h"

#include "daemon/ops/linear/layout.h"

bool convolution_read(struct convolution *convolution, struct convolution_operands operands,
                      struct status *status)
{
    const Armcld__V1__ConvolutionParams *params = operands.params;
    const struct tensor *input = operands.input, *weights = operands.weights;
    *convolution = (struct convolution){
        .linear = {input, weights, operands.bias, operands.output, stage_params_of(params),
                   .is_convolution = true, .mapping = operands.mapping,
                   .activation = operands.activation, .residual = operands.residual,
                   .slopes = operands.slopes},
        .input = image_of(&input->shape, params->layout),
        .window = {.size = {weights->shape.dims[1], weights->shape.dims[2]},
                   .stride = {1, 1},
                   .dilation = {1, 1}},
        .layout = params->layout,
    };
    struct window *window = &convolution->window;
    if (!stage_check_types(&convolution->linear, status) || !require_rank(input, 4, 4, status) ||
        !require_rank(weights, 4, 4, status) ||
        !read_ints("stride", params->stride, params->n_stride, 2, 1, window->stride, status) ||
        !read_ints("dilation", params->dilation, params->n_dilation, 2, 1, window->dilation,
                   status) ||
        !window_place(window, &convolution->input, params->padding_mode, params->padding,
                      params->n_padding, status))
        return false;
    // A step that is never taken must not enter the kernels' offsets.
    for (int axis = 0; axis < 2; axis++)
        if (window->size[axis] == 1)
            window->dilation[axis] = 1;
    return true;
}

bool convolution_finish_check(const struct convolution *convolution, struct node *node,
                              struct status *status)
{
    node->outputs[0]->shape =
        image_shape(convolution->layout, convolution->input.batch, convolution->window.output[0],
                    convolution->window.output[1], linear_channels(&convolution->linear));
    node->outputs[0]->rows = node->inputs[0]->rows;
    return stage_check(&convolution->linear, status);
}

static bool needs_transpose(const struct convolution *convolution, const struct tensor *tensor)
{
    return convolution->layout == ARMCLD__V1__LAYOUT__LAYOUT_NCHW && tensor->shape.dims[1] > 1 &&
           shape_product(&tensor->shape, 2, 4) > 1;
}

struct nhwc_buffers convolution_enter(const struct convolution *convolution, struct plan *plan)
{
    const struct tensor *input = convolution->linear.input,
                        *output = linear_stored(&convolution->linear);
    struct nhwc_buffers buffers = {input->buffer, output->buffer};
    if (needs_transpose(convolution, input)) {
        buffers.input = plan_scratch(plan, tensor_bytes(input));
        layout_transpose(plan, input, buffers.input, input->buffer, input->shape.dims[1],
                         shape_product(&input->shape, 2, 4));
    }
    if (needs_transpose(convolution, output))
        buffers.output = plan_scratch(plan, tensor_bytes(output));
    return buffers;
}

void convolution_leave(const struct convolution *convolution, struct plan *plan,
                       struct nhwc_buffers buffers)
{
    const struct tensor *output = linear_stored(&convolution->linear);
    if (needs_transpose(convolution, output))
        layout_transpose(plan, output, output->buffer, buffers.output,
                         shape_product(&output->shape, 2, 4), output->shape.dims[1]);
}
