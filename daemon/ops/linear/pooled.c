#include "daemon/ops/linear/pooled.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/fully_connected.h"
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/reduce.h"
#include "kernels/abi/pooled.h"

// A larger batch is better served by a product that shares its weights between images.
enum { MAX_IMAGES = 4, GROUP_SIZE = 256, LARGE_GROUP_SIZE = 1024, LEAST_SHARE = 32 };

// False unless the node is a plain 8-bit layer with constant weights, on one row for each image.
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
    return linear->batches == 1 && dtype_in(linear->output->dtype, DTYPES_QASYMM8) &&
           linear->weights->data && (!linear->bias || linear->bias->data) &&
           (node->op == &op_conv2d_map || !node->inputs[3]) && linear->depth <= MAX_POOLED_WIDTH &&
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
    return (int64_t)layers->pool.channels * layers->pool.size[1] +
           layers->middle.depth * layers->middle.columns +
           layers->last.depth * min64(layers->share, layers->last.columns);
}

static bool fits(const void *job, const struct plan *plan)
{
    struct layers layers;
    return plan->device.local_memory_bytes >=
               MAX_POOLED_WIDTH * (sizeof(int32_t) + sizeof(int16_t)) &&
           read_layers(job, plan, &layers) && layers.images <= MAX_IMAGES &&
           group_work(&layers) <= 1 << 19;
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
        if (node->op == &op_conv2d_map)
            map = byte_map_table(((const struct fused_convolution *)node->params)->map, plan);
        weights = linear->weights->buffer;
        bias = linear->bias ? linear->bias->buffer : 0;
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

static void lower_layers(const void *job, struct plan *plan)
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
    const size_t group = plan_group_size(plan,
                                         plan->device.is_cpu               ? 1
                                         : plan->dialect.fast_local_memory ? LARGE_GROUP_SIZE
                                                                           : GROUP_SIZE,
                                         0);
    const program_id program =
        plan_program(plan, "linear/pooled.cl", "-DLARGE_GROUP=%zu -DWHOLE_CHUNKS=%d %s",
                     group > GROUP_SIZE ? group : 0,
                     (layers.pool.channels | middle.depth | last.depth) % CHUNK == 0,
                     plan->dialect.vector_option);
    plan_dispatch(plan,
                  (struct dispatch){.program = program,
                                    .kernel = "pooled_product",
                                    .args = args,
                                    .global = {group, (size_t)divide_up(last.columns, layers.share),
                                               (size_t)layers.images},
                                    .local = {group},
                                    .work = group_work(&layers) / (int64_t)group});
}

const struct variant variant_pooled_portable = {
    .name = "pooled.portable", .fits = fits, .pays = pays, .lower = lower_layers};

// The nodes that it stands for have passed their checks, and given the output its shape.
static bool check(struct node *node, struct status *status)
{
    (void)status;
    node->outputs[0]->rows = node->inputs[0]->rows;
    return true;
}

static void lower(const struct node *node, struct plan *plan)
{
    plan_choose(plan, "pooled", node->params);
}

SIMPLE_OP(pooled, DTYPES_QASYMM8, .check = check, .lower = lower);
