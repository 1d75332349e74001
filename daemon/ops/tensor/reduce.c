// mean, sum, reduce_max, reduce_min and reduce_prod.
#include "daemon/ops/tensor/reduce.h"

#include "daemon/ops/tensor/gather.h"
#include "daemon/ops/tensor/pool.h"

enum {
    SPAN = 4096,          // the most elements that one team combines
    MAX_POOLED = 1 << 16, // in a mean that the pooling kernel takes whole
    MAX_FACTORS = 4096, // of an 8-bit product, which is rounded after each and so cannot be shared
};

static int64_t product_of_axes(const struct shape *shape, unsigned axes)
{
    int64_t product = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        product *= axes >> axis & 1 ? shape->dims[axis] : 1;
    return product;
}

static enum function function_of(const struct node *node)
{
    return node->op == &op_reduce_max    ? FUNCTION_MAXIMUM
           : node->op == &op_reduce_min  ? FUNCTION_MINIMUM
           : node->op == &op_reduce_prod ? FUNCTION_MUL
                                         : FUNCTION_ADD;
}

static bool is_extreme(enum function function)
{
    return function == FUNCTION_MAXIMUM || function == FUNCTION_MINIMUM;
}

static bool check_count(const struct node *node, int64_t count, struct status *status)
{
    const struct tensor *input = node->inputs[0];
    if (node->op == &op_mean && count == 0)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "tensor '%s' has shape %s; a mean needs at least one element",
                           input->name, shape_text(&input->shape).text);
    if (node->op == &op_reduce_prod && dtype_in(input->dtype, DTYPES_QASYMM8) &&
        (count < 1 || count > MAX_FACTORS))
        return status_fail(status, STATUS_LIMIT,
                           "each output multiplies %" PRId64
                           " elements of '%s'; in 8 bits it must be 1 to %d",
                           count, input->name, MAX_FACTORS);
    return function_of(node) != FUNCTION_ADD || require_summable(input, count, status);
}

static bool check(struct node *node, struct status *status)
{
    const Armcld__V1__MeanParams *params = node->params;
    const struct tensor *input = node->inputs[0];
    struct tensor *output = node->outputs[0];
    unsigned axes;
    if (!(is_extreme(function_of(node)) ? require_same_encoding(output, input, status)
                                        : require_rescalable(input, output, status)) ||
        !read_axes("axes", params->axes, params->n_axes, input, &axes, status))
        return false;
    output->shape.rank = 0;
    for (int axis = 0; axis < input->shape.rank; axis++)
        if (!(axes >> axis & 1) || params->keep_dims)
            output->shape.dims[output->shape.rank++] =
                axes >> axis & 1 ? 1 : input->shape.dims[axis];
    return check_count(node, product_of_axes(&input->shape, axes), status) &&
           pass_rows(input, output, !(axes & 1), status);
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

unsigned reduced_axes(const struct node *node)
{
    const Armcld__V1__MeanParams *params = node->params;
    struct status checked;
    unsigned axes;
    read_axes("axes", params->axes, params->n_axes, node->inputs[0], &axes, &checked);
    return axes;
}

bool is_pooled_mean(const struct node *node)
{
    return node->op == &op_mean &&
           dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8 | DTYPES_FLOAT) &&
           product_of_axes(&node->inputs[0]->shape, reduced_axes(node)) <= MAX_POOLED;
}

bool reduces_one_run(const struct node *node, struct reduction *reduction)
{
    int64_t runs[RUN_COUNT] = {1, 1, 1, 1, 1};
    const bool is_simple = find_runs(&node->inputs[0]->shape, reduced_axes(node), runs);
    *reduction =
        (struct reduction){node, node->inputs[0]->buffer, runs[REDUCED_INNER], runs[KEPT_INNER]};
    return is_simple && runs[REDUCED_OUTER] == 1;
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
    if (tensor_elements(input))
        gather_view(plan, input, &view, moved);
    return moved;
}

static bool reduces_floats(const void *job, const struct plan *plan)
{
    return reads_floats(((const struct reduction *)job)->node, plan);
}

static bool reduces_integers(const void *job, const struct plan *plan)
{
    return !reduces_floats(job, plan);
}

// As if one step did it all.
static struct reduce_args args_of(const struct reduction *job)
{
    const struct node *node = job->node;
    const struct tensor *input = node->inputs[0], *output = node->outputs[0];
    struct reduce_args args = {
        .function = function_of(node),
        .depth = (int)job->depth,
        .inner = (int)job->inner,
        .span = SPAN,
        .parts = 1,
        .items = (int)tensor_elements(output),
        .from = storage_of(input),
        .to = storage_of(output),
        .divisor = node->op == &op_mean ? (int)job->depth : 1,
    };
    args.is_scaled = dtype_in(input->dtype, DTYPES_QASYMM8) && !is_extreme(args.function);
    if (!args.is_scaled)
        return args;
    args.from_zero_point = input->zero_point;
    args.to_zero_point = output->zero_point;
    // Each factor brings its share of the output's scale, so that the product stays small.
    args.rescale = args.function == FUNCTION_MUL
                       ? fixed_point_of(tensor_scale(input, 0) /
                                        pow(tensor_scale(output, 0), 1.0 / args.depth))
                       : mean_rescale(node, args.divisor);
    return args;
}

static void dispatch_step(struct plan *plan, buffer_id input, buffer_id output,
                          struct reduce_args args)
{
    const bool is_serial = args.is_scaled && args.function == FUNCTION_MUL;
    dispatch_reduction(plan, "tensor/reduce.cl",
                       is_serial ? "multiply_bytes" : plan_parameters(plan), args.items,
                       is_serial ? 1 : min64(args.depth, SPAN) / 4, 8 * min64(args.depth, SPAN),
                       ARGS(READS(input), WRITES(output), VALUE(args)));
}

static void lower_steps(const void *job, struct plan *plan)
{
    const struct reduction *reduction = job;
    struct reduce_args last = args_of(reduction);
    buffer_id source = reduction->input;
    while (last.depth > SPAN) {
        struct reduce_args step = last;
        step.parts = (int)divide_up(last.depth, SPAN);
        step.items *= step.parts;
        step.to = last.from == STORAGE_F32 ? STORAGE_F32 : STORAGE_S64;
        step.divisor = 1;
        step.is_scaled = false;
        const buffer_id parts =
            plan_scratch(plan, step.items * (int64_t)(step.to == STORAGE_F32 ? 4 : 8));
        dispatch_step(plan, source, parts, step);
        source = parts;
        last.depth = step.parts;
        last.from = step.to;
        last.from_zero_point = 0;
    }
    dispatch_step(plan, source, reduction->node->outputs[0]->buffer, last);
}

const struct variant variant_reduce_floats = {.name = "reduce.floats",
                                              .fits = reduces_floats,
                                              .lower = lower_steps,
                                              .parameters = "reduce_floats"};

const struct variant variant_reduce_integers = {.name = "reduce.integers",
                                                .fits = reduces_integers,
                                                .lower = lower_steps,
                                                .parameters = "reduce_integers"};

bool averages_whole_images(const struct node *node, struct pool_args *args)
{
    struct reduction run;
    if ((node->op != &op_average_pool2d && node->op != &op_mean) ||
        !dtype_in(node->inputs[0]->dtype, DTYPES_QASYMM8 | DTYPES_FLOAT) ||
        !tensor_elements(node->inputs[0]))
        return false;
    if (node->op == &op_average_pool2d)
        return pools_whole_images(node, args);
    if (!reduces_one_run(node, &run))
        return false;
    const struct pool_args mean = {POOL_MEAN, .size = {1, (int)run.depth},
                                   .channels = (int)run.inner,
                                   .rescale = mean_rescale(node, run.depth)};
    *args = complete_pool_args(node, mean, UNBOUNDED);
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    const struct tensor *input = node->inputs[0];
    const unsigned axes = reduced_axes(node);
    const int64_t count = product_of_axes(&input->shape, axes);
    const bool pools = is_pooled_mean(node);
    buffer_id source = input->buffer;
    int64_t runs[RUN_COUNT] = {1, 1, 1, 1, 1};
    if (!find_runs(&input->shape, axes, runs) || (!pools && runs[REDUCED_OUTER] != 1)) {
        source = move_axes_outward(plan, input, axes);
        runs[KEPT_INNER] = tensor_elements(node->outputs[0]);
        runs[REDUCED_INNER] = count;
        runs[KEPT_MIDDLE] = runs[REDUCED_OUTER] = 1;
    }
    if (!pools) {
        plan_choose(plan, "reduce", &(struct reduction){node, source, count, runs[KEPT_INNER]});
        return;
    }
    struct pool_args args = {
        .function = POOL_MEAN,
        .input = {(int)runs[REDUCED_OUTER], (int)(runs[KEPT_MIDDLE] * runs[REDUCED_INNER])},
        .output = {1, (int)runs[KEPT_MIDDLE]},
        .size = {(int)runs[REDUCED_OUTER], (int)runs[REDUCED_INNER]},
        .stride = {1, (int)runs[REDUCED_INNER]},
        .channels = (int)runs[KEPT_INNER],
        .from.pitch = (int)runs[KEPT_INNER],
        .to.pitch = (int)runs[KEPT_INNER],
        .rescale = mean_rescale(node, count),
    };
    dispatch_pool(plan, node, source, args, UNBOUNDED);
}

SIMPLE_OP(mean, DTYPES_REAL | DTYPES_WIDE, .check = check, .lower = lower);
SIMPLE_OP(sum, DTYPES_REAL | DTYPES_WIDE, .check = check, .lower = lower);
SIMPLE_OP(reduce_prod, DTYPES_REAL | DTYPES_WIDE, .check = check, .lower = lower);
SIMPLE_OP(reduce_max, DTYPES_NUMBERS | DTYPE_BIT(BOOL), .check = check, .lower = lower);
SIMPLE_OP(reduce_min, DTYPES_NUMBERS | DTYPE_BIT(BOOL), .check = check, .lower = lower);
