// A transposed convolution. The output pixels at one place within a stride-sized block use one
// subset of the weights, in an ordinary convolution. Those convolutions are the batches of one
// product, and their results are then interleaved.
#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/tensor/slices.h"

struct transposed {
    struct linear linear; // with the weights as they are given
    int64_t size[2], stride[2], before[2], output[2];
};

static bool read_geometry(const struct node *node, struct transposed *t, struct status *status)
{
    const Armcld__V1__TransposedConvolutionParams *params = node->params;
    if (!read_ints("stride", params->stride, params->n_stride, 2, 1, t->stride, status) ||
        !read_ints("padding", params->padding, params->n_padding, 2, 0, t->before, status))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        t->size[axis] = node->inputs[1]->shape.dims[1 + axis];
        if (t->before[axis] >= t->size[axis])
            return status_fail(status, STATUS_PARAM,
                               "padding[%d] is %" PRId64
                               "; it must be below the kernel's size, %" PRId64,
                               axis, t->before[axis], t->size[axis]);
        t->output[axis] = max64((node->inputs[0]->shape.dims[1 + axis] - 1) * t->stride[axis] +
                                    t->size[axis] - 2 * t->before[axis],
                                0);
    }
    return read_ints("output_size", params->output_size, params->n_output_size, 2, 0, t->output,
                     status);
}

static bool read_transposed(const struct node *node, struct transposed *t, struct status *status)
{
    const Armcld__V1__TransposedConvolutionParams *params = node->params;
    const struct tensor *input = node->inputs[0], *weights = node->inputs[1];
    *t = (struct transposed){.linear = {input,
                                        weights,
                                        node->inputs[2],
                                        node->outputs[0],
                                        {.activation = params->activation,
                                         .n_clamp = params->n_clamp,
                                         .clamp = params->clamp,
                                         .has_output_stage = params->has_output_stage,
                                         .output_stage = params->output_stage,
                                         .multiplier_precision = params->multiplier_precision},
                                        .batches = 1,
                                        .depth_stride = 1,
                                        .is_convolution = true},
                             .stride = {1, 1}};
    if (!stage_check_types(&t->linear, status) || !require_rank(input, 4, 4, status) ||
        !require_rank(weights, 4, 4, status))
        return false;
    if (weights->shape.dims[3] != input->shape.dims[3])
        return status_fail(
            status, STATUS_CHANNELS,
            "tensor '%s' has shape %s; its last dimension must be the input's %" PRId64 " channels",
            weights->name, shape_text(&weights->shape).text, input->shape.dims[3]);
    if (!input->shape.dims[1] || !input->shape.dims[2])
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; it needs at least one pixel", input->name,
                           shape_text(&input->shape).text);
    t->linear.columns = weights->shape.dims[0];
    t->linear.depth = t->linear.column_stride = shape_product(&weights->shape, 1, 4);
    return read_geometry(node, t, status);
}

static bool check(struct node *node, struct status *status)
{
    struct transposed t;
    if (!read_transposed(node, &t, status))
        return false;
    node->outputs[0]->shape =
        SHAPE(node->inputs[0]->shape.dims[0], t.output[0], t.output[1], t.linear.columns);
    node->outputs[0]->rows = node->inputs[0]->rows;
    return stage_check(&t.linear, status);
}

// To [place in a block, column, taps, taps, channel], with the taps in reverse.
static struct tensor split_weights(const struct transposed *t, const int64_t taps[2],
                                   struct plan *plan)
{
    const struct tensor *weights = t->linear.weights;
    const struct shape shape = SHAPE(size_multiply(t->stride[0] * t->stride[1], t->linear.columns),
                                     taps[0], taps[1], weights->shape.dims[3]);
    const struct tensor split = scratch_like(plan, weights, shape),
                        reversed = scratch_like(plan, weights, shape);
    if (plan->status.code)
        return reversed;
    regroup_to_batch(plan, weights, &split, t->stride, (int64_t[]){0, 0});
    struct view view = view_of(&split);
    for (int axis = 1; axis <= 2; axis++) {
        view.start += (view.axes[axis].size - 1) * view.axes[axis].stride;
        view.axes[axis].stride *= -1;
    }
    gather_view(plan, &split, &view, reversed.buffer);
    return reversed;
}

static void lower(const struct node *node, struct plan *plan)
{
    struct transposed t;
    if (!read_transposed(node, &t, &plan->status))
        return;
    struct convolution parts = {
        .linear = t.linear,
        .input = image_of(&t.linear.input->shape, ARMCLD__V1__LAYOUT__LAYOUT_NHWC),
        .window = {.stride = {1, 1}, .dilation = {1, 1}}};
    struct window *window = &parts.window;
    int64_t skipped[2]; // of the first block
    for (int axis = 0; axis < 2; axis++) {
        skipped[axis] = t.before[axis] % t.stride[axis];
        window->size[axis] = divide_up(t.size[axis], t.stride[axis]);
        window->before[axis] = window->size[axis] - 1 - t.before[axis] / t.stride[axis];
        window->output[axis] = divide_up(skipped[axis] + t.output[axis], t.stride[axis]);
    }
    const int64_t places = t.stride[0] * t.stride[1];
    const struct tensor weights = split_weights(&t, window->size, plan);
    const struct tensor blocks =
        scratch_like(plan, t.linear.output,
                     SHAPE(size_multiply(places, parts.input.batch), window->output[0],
                           window->output[1], t.linear.columns));
    if (plan->status.code)
        return;

    struct linear *linear = &parts.linear;
    linear->weights = &weights;
    linear->output = &blocks;
    linear->depth = linear->column_stride = shape_product(&weights.shape, 1, 4);
    linear->batch_stride = linear->columns * linear->depth;
    struct gemm gemm = conv2d_gemm(&parts);
    linear->batches = places;
    gemm.gather = true;
    gemm.product.a_batch_stride = 0;
    gemm.product.output_batch_stride = gemm.product.rows * gemm.product.columns;
    gemm_lower(gemm, plan);
    regroup_to_space(plan, &blocks, t.linear.output, t.stride, skipped);
}

const struct op op_transpose_conv2d = {
    .name = "transpose_conv2d",
    CONVOLUTION_PORTS(),
    .check = check,
    .lower = lower,
};
