// average_pool2d and max_pool2d.
#include "daemon/ops/tensor/pool.h"

// This many bytes can be summed in 32 bits.
enum { MAX_SUMMED = 1 << 23 };

bool require_summable(const struct tensor *input, int64_t count, struct status *status)
{
    return !dtype_in(input->dtype, DTYPES_BYTES) || count <= MAX_SUMMED ||
           status_fail(status, STATUS_OVERFLOW,
                       "each output sums %" PRId64 " elements of '%s'; the limit is %d", count,
                       input->name, MAX_SUMMED);
}

bool pools_floats(const void *job, const struct plan *plan)
{
    (void)plan;
    return dtype_in(((const struct pool_job *)job)->output->dtype, DTYPES_FLOAT);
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
                       8 * pool_terms(args),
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

struct pool_args complete_pool_args(const struct node *node, struct pool_args args,
                                    struct real_range range)
{
    const struct tensor *output = node->outputs[0];
    args.input_count = (int)buffer_elements(node->inputs[0]);
    args.items = (int)(tensor_elements(output) / args.channels * divide_up(args.channels, CHUNK));
    args.input_encoding = byte_encoding_of(node->inputs[0]);
    args.output_encoding = byte_encoding_of(output);
    args.is_half = output->dtype == DTYPE_F16;
    if (!dtype_in(output->dtype, DTYPES_FLOAT)) {
        struct stored_range stored = quantize_range(range, output);
        range.low = (float)(stored.low + args.output_encoding.flip);
        range.high = (float)(stored.high + args.output_encoding.flip);
    }
    args.low = range.low;
    args.high = range.high;
    return args;
}

void dispatch_pool(struct plan *plan, const struct node *node, buffer_id input,
                   struct pool_args args, struct real_range range)
{
    plan_choose(plan, "pool",
                &(struct pool_job){input, node->outputs[0], complete_pool_args(node, args, range)});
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
    return (!sums || require_summable(input, count, status)) &&
           require_terms(input, count, MAX_WINDOW_TERMS, status);
}

static struct pool_args args_of(const struct node *node)
{
    const int64_t *dims = node->inputs[0]->shape.dims;
    struct window window;
    struct real_range range = UNBOUNDED;
    struct status checked;
    read_pooling(node, &window, &range, &checked);
    struct pool_args args = {.function = node->op == &op_max_pool2d ? POOL_MAX : POOL_AVERAGE,
                             .channels = (int)dims[3],
                             .from = spacing_of(node->inputs[0], 3),
                             .to = spacing_of(node->outputs[0], 3)};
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
    return complete_pool_args(node, args, range);
}

bool pools_whole_images(const struct node *node, struct pool_args *args)
{
    *args = args_of(node);
    return args->input[0] == 1 && args->output[0] * args->output[1] == 1 && !args->before[1] &&
           args->size[1] == args->input[1];
}

static bool check_average(struct node *node, struct status *status)
{
    return check_pooling(node, true, status);
}

static bool check_max(struct node *node, struct status *status)
{
    return check_pooling(node, false, status);
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "pool",
                &(struct pool_job){node->inputs[0]->buffer, node->outputs[0], args_of(node)});
}

// A chunk that reached past a pixel could meet what the same dispatch writes.
static bool takes_view(const struct node *node, const struct tensor *tensor,
                       const struct placement *placement, const struct plan *plan)
{
    (void)node, (void)plan;
    return has_aligned_pixels(tensor, placement) && tensor->shape.dims[3] % CHUNK == 0;
}

SIMPLE_OP(average_pool2d, DTYPES_REAL | DTYPES_BYTES, .check = check_average, .lower = lower,
          .takes_view = takes_view);
SIMPLE_OP(max_pool2d, DTYPES_REAL | DTYPES_BYTES, .check = check_max, .lower = lower,
          .takes_view = takes_view);
