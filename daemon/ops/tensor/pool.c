// average_pool2d, max_pool2d and mean, which is a pooling of the input under another shape.
#include <math.h>

#include "daemon/ops/tensor/gather.h"

// This many bytes can be summed in 32 bits.
enum { MAX_SUMMED = 1 << 23 };

static bool require_summable(const struct tensor *input, int64_t count, struct status *status)
{
    return input->dtype == DTYPE_F32 || count <= MAX_SUMMED ||
           status_fail(status, STATUS_OVERFLOW,
                       "each output sums %" PRId64 " elements of '%s'; the limit is %d", count,
                       input->name, MAX_SUMMED);
}

// The job of the family "pool".
struct pool_job {
    buffer_id input;
    const struct tensor *output;
    struct pool_args args;
};

static bool pools_floats(const void *job, const struct plan *plan)
{
    (void)plan;
    return ((const struct pool_job *)job)->output->dtype == DTYPE_F32;
}

static bool pools_bytes(const void *job, const struct plan *plan)
{
    return !pools_floats(job, plan);
}

static void lower_kernel(const void *job, struct plan *plan)
{
    const struct pool_job *pooling = job;
    const struct pool_args *args = &pooling->args;
    // A team pays only where each member has a few elements, or the window is one long row.
    int64_t steps = args->size[0] > 1 && args->size[1] < 8 ? 1 : args->size[1] / 2;
    dispatch_reduction(plan, "tensor/pool.cl", plan_parameters(plan), args->items, steps,
                       ARGS(READS(pooling->input), WRITES(pooling->output->buffer), VALUE(*args)));
}

const struct variant variant_pool_floats = {
    .name = "pool.floats",
    .fits = pools_floats,
    .lower = lower_kernel,
    .parameters = "pool_floats",
};

const struct variant variant_pool_bytes = {
    .name = "pool.bytes",
    .fits = pools_bytes,
    .lower = lower_kernel,
    .parameters = "pool_bytes",
};

static void dispatch_pool(struct plan *plan, const struct node *node, buffer_id input,
                          struct pool_args args, struct real_range range)
{
    const struct tensor *output = node->outputs[0];
    args.input_count = (int)tensor_elements(node->inputs[0]);
    args.items = (int)(tensor_elements(output) / args.channels * divide_up(args.channels, CHUNK));
    args.input_encoding = byte_encoding_of(node->inputs[0]);
    args.output_encoding = byte_encoding_of(output);
    if (output->dtype != DTYPE_F32) {
        struct stored_range stored = quantize_range(range, output);
        range.low = (float)(stored.low + args.output_encoding.flip);
        range.high = (float)(stored.high + args.output_encoding.flip);
    }
    args.low = range.low;
    args.high = range.high;
    plan_choose(plan, "pool", &(struct pool_job){input, output, args});
}

static bool read_pooling(const struct node *node, struct window *window, struct real_range *range,
                         struct status *status)
{
    const Armcld__V1__PoolParams *params = node->params;
    struct image image = image_of(&node->inputs[0]->shape, ARMCLD__V1__LAYOUT__LAYOUT_NHWC);
    *window = (struct window){.stride = {1, 1}, .dilation = {1, 1}};
    return read_ints("size", params->size, params->n_size, 2, 1, window->size, status) &&
           read_ints("stride", params->stride, params->n_stride, 2, 1, window->stride, status) &&
           window_place(window, &image, params->padding_mode, params->padding, params->n_padding,
                        status) &&
           activation_range(params->activation, params->clamp, params->n_clamp, range, status);
}

static bool check_pooling(struct node *node, bool sums, struct status *status)
{
    const Armcld__V1__PoolParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    const int64_t *dims = input->shape.dims;
    struct window window;
    struct real_range range;
    if (!require_rank(input, 4, 4, status) || !require_same_encoding(output, input, status) ||
        !read_pooling(node, &window, &range, status))
        return false;
    if (!dims[1] || !dims[2])
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; a window needs at least one pixel",
                           input->name, shape_text(&input->shape).text);
    for (size_t i = 0; i < params->n_padding; i++)
        if (params->padding[i] >= window.size[i / 2])
            return status_fail(status, STATUS_PARAM,
                               "padding[%zu] is %d; it must be below the window's size, %" PRId64,
                               i, params->padding[i], window.size[i / 2]);
    output->shape = SHAPE(dims[0], window.output[0], window.output[1], dims[3]);
    output->rows = input->rows;
    int64_t count = min64(window.size[0], dims[1]) * min64(window.size[1], dims[2]);
    return !sums || require_summable(input, count, status);
}

static void lower_pooling(const struct node *node, struct plan *plan, enum pool_function function)
{
    const int64_t *dims = node->inputs[0]->shape.dims;
    struct window window;
    struct real_range range;
    if (!read_pooling(node, &window, &range, &plan->status))
        return;
    struct pool_args args = {.function = function, .channels = (int)dims[3]};
    bool is_global = true;
    for (int axis = 0; axis < 2; axis++) {
        args.input[axis] = (int)dims[1 + axis];
        args.output[axis] = (int)window.output[axis];
        args.size[axis] = (int)window.size[axis];
        args.stride[axis] = (int)window.stride[axis];
        args.before[axis] = (int)window.before[axis];
        is_global &=
            args.output[axis] == 1 && args.size[axis] - args.before[axis] >= dims[1 + axis];
    }
    // As one row, all the pixels can be shared in a team.
    if (is_global) {
        args.size[1] = args.input[1] *= args.input[0];
        args.size[0] = args.input[0] = 1;
        args.before[0] = args.before[1] = 0;
    }
    dispatch_pool(plan, node, node->inputs[0]->buffer, args, range);
}

static bool check_average(struct node *node, struct status *status)
{
    return check_pooling(node, true, status);
}

static bool check_max(struct node *node, struct status *status)
{
    return check_pooling(node, false, status);
}

static void lower_average(const struct node *node, struct plan *plan)
{
    lower_pooling(node, plan, POOL_AVERAGE);
}

static void lower_max(const struct node *node, struct plan *plan)
{
    lower_pooling(node, plan, POOL_MAX);
}

static int64_t product_of_axes(const struct shape *shape, unsigned axes)
{
    int64_t product = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        product *= axes >> axis & 1 ? shape->dims[axis] : 1;
    return product;
}

static bool check_mean(struct node *node, struct status *status)
{
    const Armcld__V1__MeanParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    unsigned axes;
    if (!require_rescalable(input, output, status) ||
        !read_axes("axes", params->axes, params->n_axes, input, &axes, status))
        return false;
    int64_t count = product_of_axes(&input->shape, axes);
    if (count == 0)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; a mean needs at least one element",
                           input->name, shape_text(&input->shape).text);
    output->shape.rank = 0;
    for (int axis = 0; axis < input->shape.rank; axis++)
        if (!(axes >> axis & 1) || params->keep_dims)
            output->shape.dims[output->shape.rank++] =
                axes >> axis & 1 ? 1 : input->shape.dims[axis];
    return require_summable(input, count, status) && pass_rows(input, output, !(axes & 1), status);
}

// The division by the count is folded into the multiplier, truncating, as TensorFlow Lite does it.
static struct fixed_point mean_rescale(const struct node *node, int64_t count)
{
    struct fixed_point rescale = fixed_point_of((double)tensor_scale(node->inputs[0], 0) /
                                                tensor_scale(node->outputs[0], 0));
    int shift = (int)min64(63 - __builtin_clzll((uint64_t)count), 31 + rescale.exponent);
    return (struct fixed_point){(int)(((int64_t)rescale.multiplier << shift) / count),
                                rescale.exponent - shift};
}

// From the innermost, runs of axes that are kept and reduced in turn.
enum { KEPT_INNER, REDUCED_INNER, KEPT_MIDDLE, REDUCED_OUTER, KEPT_OUTER, RUN_COUNT };

// False if the axes alternate more often than that.
static bool find_runs(const struct shape *shape, unsigned axes, int64_t *runs)
{
    int run = KEPT_INNER;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        if (shape->dims[axis] == 1)
            continue;
        run += (unsigned)run % 2 != (axes >> axis & 1);
        if (run == RUN_COUNT)
            return false;
        runs[run] *= shape->dims[axis];
    }
    return true;
}

static buffer_id move_axes_outward(struct plan *plan, const struct tensor *input, unsigned axes)
{
    const struct view stored = view_of(input);
    struct view view = {0};
    for (int is_moved = 1; is_moved >= 0; is_moved--)
        for (int axis = 0; axis < stored.rank; axis++)
            if ((int)(axes >> axis & 1) == is_moved)
                view.axes[view.rank++] = stored.axes[axis];
    buffer_id moved = plan_scratch(plan, tensor_bytes(input));
    gather_view(plan, input, &view, moved);
    return moved;
}

static void lower_mean(const struct node *node, struct plan *plan)
{
    const Armcld__V1__MeanParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    unsigned axes;
    if (!read_axes("axes", params->axes, params->n_axes, input, &axes, &plan->status))
        return;
    int64_t count = product_of_axes(&input->shape, axes);
    buffer_id source = input->buffer;
    int64_t runs[RUN_COUNT] = {1, 1, 1, 1, 1};
    if (!find_runs(&input->shape, axes, runs)) {
        source = move_axes_outward(plan, input, axes);
        runs[KEPT_INNER] = tensor_elements(node->outputs[0]);
        runs[REDUCED_INNER] = count;
        runs[KEPT_MIDDLE] = runs[REDUCED_OUTER] = 1;
    }
    struct pool_args args = {
        .function = POOL_MEAN,
        .input = {(int)runs[REDUCED_OUTER], (int)(runs[KEPT_MIDDLE] * runs[REDUCED_INNER])},
        .output = {1, (int)runs[KEPT_MIDDLE]},
        .size = {(int)runs[REDUCED_OUTER], (int)runs[REDUCED_INNER]},
        .stride = {1, (int)runs[REDUCED_INNER]},
        .channels = (int)runs[KEPT_INNER],
        .rescale = mean_rescale(node, count),
    };
    dispatch_pool(plan, node, source, args, (struct real_range){-INFINITY, INFINITY});
}

SIMPLE_OP(average_pool2d, DTYPES_REAL | DTYPES_BYTES, .check = check_average,
          .lower = lower_average);
SIMPLE_OP(max_pool2d, DTYPES_REAL | DTYPES_BYTES, .check = check_max, .lower = lower_max);
SIMPLE_OP(mean, DTYPES_REAL, .check = check_mean, .lower = lower_mean);
