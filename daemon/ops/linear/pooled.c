#include "daemon/ops/linear/pooled.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/fully_connected.h"
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/reduce.h"
#include "kernels/abi/pooled.h"

// A larger batch is better served by a product that shares its weights between images.
enum { MAX_IMAGES = 4, GROUP_SIZE = 256, LARGE_GROUP_SIZE = 1024, LEAST_SHARE = 32 };

// False unless the node is a plain layer with constant weights, on one row for each image.
static bool read_layer(const struct node *node, int64_t images, struct linear *linear)
{
    struct convolution convolution;
    struct status checked;
    if (node->op == &op_fully_connected)
        *linear = fully_connected_linear(node);
    else if (conv2d_read(&convolution, fused_operands_of(node), &checked) &&
             !conv2d_gemm(&convolution).gather)
        *linear = convolution.linear;
    else
        return false;
    const bool is_counted = node->op == &op_fully_connected && node->inputs[3];
    return linear->batches == 1 && dtype_in(linear->output->dtype, DTYPES_QASYMM8 | DTYPES_FLOAT) &&
           linear->weights->is_fixed && (!linear->bias || linear->bias->is_fixed) && !is_counted &&
           !linear->residual.addend &&
           (node->op != &op_conv2d_floats || !node->inputs[SLOPES_PLACE]) &&
           linear->depth <= MAX_POOLED_WIDTH &&
           tensor_elements(linear->input) == images * linear->depth;
}

struct layers {
    struct pool_args pool;
    struct linear middle, last; // the middle one may be all zeros
    int64_t images, share;      // of the last one's columns, for each work-group
};

static bool read_layers(const struct pooled *job, const struct plan *plan, struct layers *layers)
{
    *layers = (struct layers){0};
    if (!averages_whole_images(job->pool, &layers->pool))
        return false;
    layers->images = tensor_elements(job->pool->outputs[0]) / layers->pool.channels;
    if (!read_layer(job->last, layers->images, &layers->last) ||
        (job->middle && !read_layer(job->middle, layers->images, &layers->middle)))
        return false;
    layers->share = clamp64(divide_up(layers->last.columns, plan->device.compute_units),
                            LEAST_SHARE, job->middle ? MAX_POOLED_WIDTH : 4 * LEAST_SHARE);
    return true;
}

// In bytes that it reads.
static int64_t group_work(const struct layers *layers)
{
    return ((int64_t)layers->pool.channels * layers->pool.size[1] +
            layers->middle.depth * layers->middle.columns +
            layers->last.depth * min64(layers->share, layers->last.columns)) *
           dtype_info(layers->last.input->dtype)->size;
}

static bool fits(const void *job, unsigned dtypes, const struct plan *plan)
{
    struct layers layers;
    return plan->device.local_memory_bytes >= MAX_POOLED_WIDTH * 2 * sizeof(float) &&
           read_layers(job, plan, &layers) && dtype_in(layers.last.input->dtype, dtypes) &&
           layers.images <= MAX_IMAGES && group_work(&layers) <= 1 << 19;
}

static bool fits_bytes(const void *job, const struct plan *plan)
{
    return fits(job, DTYPES_QASYMM8, plan);
}

static bool fits_floats(const void *job, const struct plan *plan)
{
    return fits(job, DTYPES_FLOAT, plan);
}

// A dispatch costs a CPU less, and its other kernels use wider vectors.
static bool pays(const void *job, const struct plan *plan)
{
    struct layers layers;
    return read_layers(job, plan, &layers) &&
           group_work(&layers) <= (plan->device.is_cpu ? 1 << 16 : 1 << 18);
}

// Writes the kernel's five arguments for a layer.
static void describe_layer(const struct node *node, const struct linear *linear,
                           struct pooled_layer *layer, struct arg *args, struct plan *plan)
{
    buffer_id weights = 0, map = 0, bias = 0, scaling = 0;
    if (node) {
        const struct stage_setup stage = stage_plan(linear, plan);
        const struct stage *own = &stage.argument;
        map = node->op == &op_conv2d_map ? fused_table(node, plan) : 0;
        weights = linear->weights->buffer;
        bias = buffer_of(linear->bias);
        scaling = stage.scaling;
        *layer = (struct pooled_layer){(int)linear->depth,
                                       (int)linear->columns,
                                       byte_encoding_of(linear->input),
                                       byte_encoding_of(linear->weights),
                                       bias != 0,
                                       map != 0,
                                       own->kind,
                                       own->before,
                                       own->after,
                                       own->low,
                                       own->high};
    }
    args[0] = READS(weights), args[1] = READS(map), args[2] = READS(bias), args[3] = READS(scaling);
    args[4] = VALUE(*layer);
}

// `dispatch` has its kernel, arguments and work-group size.
static void launch(const struct layers *layers, const char *source, struct dispatch dispatch,
                   struct plan *plan)
{
    const size_t group = dispatch.local[0];
    dispatch.program = plan_program(
        plan, source, "-DLARGE_GROUP=%zu -DWHOLE_CHUNKS=%d -DHALF=%d %s",
        group > GROUP_SIZE ? group : 0,
        (layers->pool.channels | layers->middle.depth | layers->last.depth) % CHUNK == 0,
        layers->pool.is_half, plan->dialect.vector_option);
    dispatch.global[0] = group;
    dispatch.global[1] = (size_t)divide_up(layers->last.columns, layers->share);
    dispatch.global[2] = (size_t)layers->images;
    dispatch.work = group_work(layers) / (int64_t)group;
    plan_dispatch(plan, dispatch);
}

static void lower_bytes(const void *job, struct plan *plan)
{
    enum { MIDDLE_ARGS = 3, LAST_ARGS = MIDDLE_ARGS + 5, SHARE_ARG = LAST_ARGS + 5 };
    const struct pooled *nodes = job;
    struct layers layers;
    if (!read_layers(nodes, plan, &layers))
        return;
    struct pooled_layer middle = {0}, last = {0};
    struct arg args[] = {WRITES(nodes->last->outputs[0]->buffer),
                         READS(nodes->pool->inputs[0]->buffer),
                         VALUE(layers.pool), [SHARE_ARG] = INT(layers.share), NO_ARG};
    describe_layer(nodes->middle, &layers.middle, &middle, args + MIDDLE_ARGS, plan);
    describe_layer(nodes->last, &layers.last, &last, args + LAST_ARGS, plan);
    const size_t most = plan->dialect.fast_local_memory ? LARGE_GROUP_SIZE : GROUP_SIZE;
    const struct dispatch dispatch = {
        .kernel = "pooled_product",
        .args = args,
        .local = {plan_group_size(plan, plan->device.is_cpu ? 1 : most, 0)}};
    launch(&layers, "linear/pooled.cl", dispatch, plan);
}

static struct pooled_real_layer real_layer(const struct linear *linear)
{
    if (!linear->columns)
        return (struct pooled_real_layer){0};
    const struct real_stage stage = stage_for_reals(linear);
    return (struct pooled_real_layer){(int)linear->depth,
                                      (int)linear->columns,
                                      linear->bias != NULL,
                                      linear->activation.function,
                                      linear->activation.is_gated,
                                      stage.low,
                                      stage.high,
                                      stage.alpha};
}

static void lower_floats(const void *job, struct plan *plan)
{
    const struct pooled *nodes = job;
    struct layers layers;
    if (!read_layers(nodes, plan, &layers))
        return;
    const struct pooled_real_layer middle = real_layer(&layers.middle),
                                   last = real_layer(&layers.last);
    const struct dispatch dispatch = {
        .kernel = "pooled_floats",
        .args = ARGS(WRITES(nodes->last->outputs[0]->buffer), READS(nodes->pool->inputs[0]->buffer),
                     VALUE(layers.pool), READS(buffer_of(layers.middle.weights)),
                     READS(buffer_of(layers.middle.bias)), VALUE(middle),
                     READS(buffer_of(layers.last.weights)), READS(buffer_of(layers.last.bias)),
                     VALUE(last), INT(layers.share)),
        .local = {plan_group_size(plan, plan->device.is_cpu ? 1 : GROUP_SIZE, 0)}};
    launch(&layers, "linear/pooled_floats.cl", dispatch, plan);
}

const struct variant variant_pooled_portable = {
    .name = "pooled.portable", .fits = fits_bytes, .pays = pays, .lower = lower_bytes};
const struct variant variant_pooled_floats = {
    .name = "pooled.floats", .fits = fits_floats, .pays = pays, .lower = lower_floats};

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "pooled", node->params);
}

const struct op op_pooled = {
    .name = "pooled",
    .inputs = {{.role = "operands", .repeats = true, .variable_rows = true}},
    .outputs = {{.role = "output"}},
    .check = check_merged,
    .lower = lower,
};
