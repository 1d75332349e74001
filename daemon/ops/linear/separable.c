#include "daemon/ops/linear/separable.h"

#include "daemon/ops/linear/conv2d.h"
#include "daemon/ops/linear/depthwise.h"

enum { GROUP_SIZE = 512, LOCAL_BYTES = 32768, STEP = 64, MAX_LAYERS = 3 };

const struct variant variant_separable = {"separable.tensor_core", "depthwise_conv2d",
                                          FEATURE_PTX_MMA, GROUP_SIZE};

// As in kernels/linear/separable.cl.
struct layer {
    int32_t weights, table;
    int32_t depth, padded_depth, columns, pitch;
    uint32_t fill;
    int32_t weight_zero_point;
    struct stage_argument stage;
};

struct separable {
    struct convolution layers[MAX_LAYERS];
    int count;
    int64_t pixels;
};

static bool read_layers(struct separable *separable, const struct node *depthwise,
                        const struct node *pointwise, const struct node *second,
                        struct status *status)
{
    struct convolution *layers = separable->layers;
    separable->count = second ? 3 : 2;
    separable->pixels = shape_product(&depthwise->outputs[0]->shape, 0, 3);
    return depthwise_read(&layers[0], depthwise, status) &&
           conv2d_read(&layers[1], pointwise, status) &&
           (!second || conv2d_read(&layers[2], second, status));
}

// Of a layer's results in local memory. The slack puts a tile's rows in different banks.
static int32_t pitch_of(const struct separable *separable, int layer)
{
    return layer + 1 < separable->count
               ? (int32_t)round_up(separable->layers[layer].linear.columns, 16) + 8
               : 0;
}

static bool layer_fits(const struct convolution *layer, enum dtype dtype)
{
    const struct linear *linear = &layer->linear;
    return layer->layout == ARMCLD__V1__LAYOUT__LAYOUT_NHWC && linear->input->dtype == dtype &&
           linear->output->dtype == dtype && linear->weights->data &&
           (!linear->bias || linear->bias->data) && !linear->grouped && linear->columns % 8 == 0 &&
           tensor_elements(linear->output);
}

bool separable_fits(const struct node *depthwise, const struct node *pointwise,
                    const struct node *second, const struct plan *plan)
{
    // Every group reads all the weights, and the depthwise part reuses no rows. Past these sizes
    // that costs more than the launches that it saves.
    enum { MAX_WEIGHT_BYTES = 768 << 10, MAX_OUTPUTS_PER_UNIT = 16384, MAX_CHANNELS = 4096 };
    struct separable separable;
    struct status checked;
    enum dtype dtype = depthwise->outputs[0]->dtype;
    if (!plan_may_merge_with(plan, &variant_separable) || !dtype_in(dtype, DTYPES_QASYMM8) ||
        !read_layers(&separable, depthwise, pointwise, second, &checked) ||
        !depthwise_tiles(&separable.layers[0]))
        return false;
    int64_t weight_bytes = 0, outputs = 0;
    for (int i = 0; i < separable.count; i++) {
        const struct convolution *layer = &separable.layers[i];
        if (!layer_fits(layer, dtype) || layer->linear.columns > MAX_CHANNELS ||
            (i && conv2d_gemm(layer).gather))
            return false;
        weight_bytes += tensor_bytes(layer->linear.weights);
        outputs += tensor_elements(layer->linear.output);
    }
    return weight_bytes <= MAX_WEIGHT_BYTES &&
           outputs <= (int64_t)plan->device.compute_units * MAX_OUTPUTS_PER_UNIT;
}

static struct layer pack_layer(const struct separable *separable, int index, struct stage *stage,
                               buffer_id constants, struct plan *plan)
{
    const struct linear *linear = &separable->layers[index].linear;
    struct weight_layout layout =
        index ? (struct weight_layout){32, STEP, 32, STEP, linear->input->zero_point}
              : (struct weight_layout){4, 1, 4, 1, signed_zero_point(linear->input)};
    struct packed packed = pack_integers_into(plan, linear, stage, layout, constants, constants);
    return (struct layer){packed.weights_offset,
                          packed.table_offset,
                          (int32_t)linear->depth,
                          packed.padded_depth,
                          (int32_t)linear->columns,
                          pitch_of(separable, index),
                          zero_point_bytes(linear->input),
                          packed.zero_point,
                          stage->argument};
}

static void lower(const struct node *node, struct plan *plan)
{
    struct separable separable;
    if (!read_layers(&separable, node->source, node, node->follower, &plan->status))
        return;
    plan_variant(plan, (const struct variant *[]){&variant_separable}, 1);

    // One program has one kind of output stage, so all take the most general.
    struct stage stages[MAX_LAYERS] = {0}, common = {.narrow = true};
    bool zero_points = false;
    for (int i = 0; i < separable.count; i++) {
        stages[i] = stage_plan(&separable.layers[i].linear, plan);
        common.narrow &= stages[i].narrow;
        common.large_multipliers |= stages[i].large_multipliers;
        zero_points |= has_weight_zero_point(&separable.layers[i].linear);
    }
    buffer_id constants = plan_scratch(plan, 0);
    struct layer layers[MAX_LAYERS] = {0};
    for (int i = 0; i < separable.count; i++) {
        stages[i].narrow = common.narrow;
        layers[i] = pack_layer(&separable, i, &stages[i], constants, plan);
    }

    const struct linear *first = &separable.layers[0].linear;
    struct depthwise d = depthwise_of(&separable.layers[0], 4, true);
    int64_t rows = divide_up(separable.pixels, plan->device.compute_units);
    rows = clamp64(rows, 2, LOCAL_BYTES / max64(layers[0].pitch + layers[1].pitch, 1));
    plan_dispatch(
        plan,
        (struct dispatch){
            .program = plan_program(
                plan, "linear/separable.cl",
                "%s -DGROUP_SIZE=%d -DLOCAL_BYTES=%d -DTENSOR_CORES -DGRANULE=8 -DSTEP=%d -DTILES "
                "-DPANELS -DUNSIGNED_A=%d -DROW_SUMS=%d "
                "-DDOT_DP4A -DUSE_DOT -DSIZE=%d -DSTRIDE -DCOLUMNS -DWEIGHT_ZERO_POINT=ROW_SUMS",
                lane_options(&plan->device, first, &common, 4, d.channels).text, GROUP_SIZE,
                LOCAL_BYTES, STEP, first->input->dtype == DTYPE_QASYMM8, zero_points,
                d.kernel_width),
            .kernel = "separable",
            .args = ARGS(WRITES(node->outputs[0]->buffer),
                         WRITES(node->follower ? node->follower->outputs[0]->buffer : 0),
                         READS(first->input->buffer), READS(stages[1].residual), READS(constants),
                         VALUE(d), VALUE(layers[0]), VALUE(layers[1]), VALUE(layers[2]),
                         INT(separable.pixels), INT(rows), INT(node->sum != NULL)),
            .global = {divide_up(separable.pixels, rows) * GROUP_SIZE, 1, 1},
            .local = {GROUP_SIZE}});
}

const struct op op_separable = {.name = "separable", .lower = lower};
