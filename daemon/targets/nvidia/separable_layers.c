#include "daemon/targets/nvidia/separable_layers.h"

#include "daemon/ops/linear/depthwise_conv2d.h"
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/binary.h"
#include "daemon/ops/tensor/even.h"

enum { STEP = 64, PANEL = 32 };

// What is compiled in, and so must suit every layer. Each member is 0 until a layer needs it.
struct form {
    enum dtype dtype;
    int size; // of the filters
    const char *activation;
    struct residual add; // the first
    int64_t row_bytes;   // the bits of all rows' lengths
    bool multiplies, has_zero_points;
};

static bool rows_suit(struct form *form, const struct tensor *tensor)
{
    const int64_t channels = tensor->shape.dims[3];
    form->row_bytes |= channels * dtype_info(tensor->dtype)->size;
    return tensor->dtype == form->dtype && form->row_bytes % 4 == 0 && tensor_elements(tensor);
}

static bool filter_suits(struct form *form, const struct convolution *layer)
{
    const bool multiplies = layer->linear.columns != layer->input.channels;
    form->multiplies |= multiplies;
    form->size = form->size ?: (int)layer->window.size[0];
    return depthwise_is_square(layer) && layer->window.size[0] == form->size &&
           layer->linear.input->dtype == form->dtype &&
           !(multiplies && linear_is_float(&layer->linear));
}

static bool layer_suits(struct form *form, const struct node *node, int place)
{
    struct convolution layer;
    if (!separable_read(node, place, &layer) ||
        (place == FIRST_LAYER && !filter_suits(form, &layer)))
        return false;
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && i != ADDEND_PLACE && !node->inputs[i]->is_fixed)
            return false;
    const struct linear *linear = &layer.linear;
    const char *activation = linear->activation.option;
    form->activation = form->activation ?: activation;
    if (activation && strcmp(activation, form->activation) != 0)
        return false;
    if (linear->residual.addend) {
        form->add = form->add.addend ? form->add : linear->residual;
        if (!rows_suit(form, linear->residual.addend) || linear->mapping.follows_add ||
            (missing_addends(linear) && !linear_is_float(linear)) ||
            form->add.params->ties_to_even != linear->residual.params->ties_to_even)
            return false;
    }
    form->has_zero_points |= has_weight_zero_point(linear);
    return rows_suit(form, linear->output) && rows_suit(form, node->outputs[0]) &&
           (linear_is_float(linear) || !linear->bias || linear->bias->data);
}

static bool gate_suits(struct form *form, const struct separable_block *block)
{
    const struct tensor *image = separable_input(block), *gate = separable_gate(block);
    const struct shape *shape = &image->shape;
    return dtype_in(form->dtype, DTYPES_QASYMM8) && !has_even_ties(block->layers[FIRST_LAYER]) &&
           shape->rank == 4 &&
           shape_equal(&gate->shape, &SHAPE(shape->dims[0], 1, 1, shape->dims[3])) &&
           rows_suit(form, image) && rows_suit(form, separable_result(block, FIRST_LAYER));
}

static bool read_form(const struct separable_chain *chain, struct form *form)
{
    *form = (struct form){.dtype = separable_result(chain->blocks, POINTWISE_LAYER)->dtype};
    for (int i = 0; i < chain->count * MAX_LAYERS; i++) {
        const struct separable_block *block = &chain->blocks[i / MAX_LAYERS];
        const int place = i % MAX_LAYERS;
        if (place == FIRST_LAYER && is_gated(block)
                ? !gate_suits(form, block)
                : block->layers[place] && !layer_suits(form, block->layers[place], place))
            return false;
    }
    return true;
}

// Every group reads all the weights, and the depthwise part reuses no rows. Past these sizes that
// costs more than the launches that it saves.
static bool is_small(const struct separable_block *block, const struct plan *plan)
{
    enum { MAX_WEIGHT_BYTES = 768 << 10, MAX_OUTPUTS_PER_UNIT = 16384, MAX_ROW_BYTES = 4096 };
    int64_t weight_bytes = 0, outputs = 0;
    for (int i = 0; i < MAX_LAYERS && block->layers[i]; i++) {
        const struct tensor *result = separable_result(block, i);
        if (result->shape.dims[3] * dtype_info(result->dtype)->size > MAX_ROW_BYTES)
            return false;
        weight_bytes += i || !is_gated(block) ? tensor_bytes(block->layers[i]->inputs[1]) : 0;
        outputs += tensor_elements(result);
    }
    return weight_bytes <= MAX_WEIGHT_BYTES &&
           outputs <= (int64_t)plan->device.compute_units * MAX_OUTPUTS_PER_UNIT;
}

bool chain_layers_fit(const struct separable_chain *chain, const struct plan *plan)
{
    bool fits = read_form(chain, &(struct form){0});
    for (int i = 0; fits && i < chain->count; i++)
        fits = is_small(&chain->blocks[i], plan);
    return fits;
}

// A convolution of the chain, as it is lowered. One that is not there has no node.
struct layer {
    const struct node *node;
    struct convolution convolution;
    struct stage_setup stage;
};

// One program has one kind of output stage, so all layers take the most general.
static struct stage_setup plan_stages(struct layer *layers, int count, struct plan *plan)
{
    struct stage_setup common = {.narrow = true};
    for (struct layer *layer = layers; layer < layers + count; layer++) {
        if (!layer->node)
            continue;
        layer->convolution.linear.mapping.table = fused_table(layer->node, plan);
        layer->stage = stage_plan(&layer->convolution.linear, plan);
        common.argument.kind = common.argument.kind ?: layer->stage.argument.kind;
        common.narrow &= layer->stage.narrow && layer->stage.argument.kind == common.argument.kind;
        common.large_multipliers |= layer->stage.large_multipliers;
    }
    for (int i = 0; i < count; i++)
        layers[i].stage.narrow = common.narrow;
    return common;
}

static program_id program_for(const struct form *form, struct linear linear,
                              const struct stage_setup *stage, struct plan *plan)
{
    // Which layers have a table or an add, the kernel finds out as it goes.
    linear.mapping = (struct mapping){0};
    linear.residual =
        form->add.addend && form->add.params->ties_to_even ? form->add : (struct residual){0};
    linear.activation.option = form->activation;
    const int granule = form->row_bytes % 8 ? 4 : 8;
    return plan_program(
        plan, "nvidia/separable.cl",
        "%s -DGROUP_SIZE=%d -DLOCAL_BYTES=%d -DMAX_BLOCKS=%d -DTENSOR_CORES -DGRANULE=%d -DSTEP=%d "
        "-DTILES -DPANELS -DUNSIGNED_A=%d -DROW_SUMS=%d -DMULTIPLIES=%d "
        "-DDOT_DP4A -DUSE_DOT=%d -DSIZE=%d -DSTRIDE -DCOLUMNS -DWEIGHT_ZERO_POINT=ROW_SUMS",
        lane_options(plan, &linear, stage, 4, stage ? 4 : granule / 2).text, CHAIN_GROUP_SIZE,
        CHAIN_LOCAL_BYTES, MAX_CHAIN_BLOCKS, granule, STEP, form->dtype == DTYPE_QASYMM8,
        form->has_zero_points, form->multiplies, stage != NULL, form->size ?: 3);
}

static struct chain_layer pack_bytes(struct layer *layer, bool is_filter, buffer_id constants,
                                     struct plan *plan)
{
    const struct linear *linear = &layer->convolution.linear;
    const struct weight_layout layout =
        is_filter ? (struct weight_layout){4, 1, 4, 1, signed_zero_point(linear->input), .taps = 1}
                  : (struct weight_layout){PANEL,    STEP, PANEL, STEP, linear->input->zero_point,
                                           .taps = 1};
    const struct packed packed =
        pack_integers_into(plan, linear, &layer->stage, layout, constants, constants);
    return (struct chain_layer){.weights = packed.weights_offset,
                                .table = packed.table_offset,
                                .depth = (int32_t)linear->depth,
                                .padded_depth = packed.padded_depth,
                                .fill = zero_point_bytes(linear->input),
                                .weight_zero_point = packed.zero_point,
                                .bends = linear->mapping.result != NULL,
                                .ending.bytes = layer->stage.argument};
}

static struct chain_layer pack_reals_of(const struct layer *layer, bool is_filter,
                                        program_id program, buffer_id constants, struct plan *plan)
{
    const struct linear *linear = &layer->convolution.linear;
    struct chain_layer own = {.depth = (int32_t)(2 * linear->depth),
                              .bends = linear->activation.option != NULL,
                              .ending.halves = {.stage = stage_for_reals(linear),
                                                .epilogue = stage_real_epilogue(linear)}};
    if (is_filter) {
        own.weights = pack_reals_into(plan, linear, program, 4, sizeof(float), constants);
        return own;
    }
    const struct weight_layout layout = {PANEL, STEP, PANEL, STEP, .taps = 1};
    const struct packed packed = pack_halves(plan, linear, program, layout, constants, constants);
    own.weights = packed.weights_offset;
    own.table = packed.table_offset;
    own.padded_depth = packed.padded_depth;
    if (linear->slopes)
        own.ending.halves.slopes = pack_channel_reals(
            plan, linear, layer->node->inputs[SLOPES_PLACE], program, PANEL, constants);
    return own;
}

static void describe_gate(const struct separable_block *described, struct chain_block *block)
{
    const struct tensor *image = separable_input(described);
    struct binary_quantization *q = &block->first.ending.gate;
    *q = binary_quantization_of(described->layers[FIRST_LAYER]);
    q->a = byte_encoding_of(image);
    q->b = byte_encoding_of(separable_gate(described));
    block->is_gated = true;
    block->d = (struct depthwise){.height = (int32_t)image->shape.dims[1],
                                  .width = (int32_t)image->shape.dims[2],
                                  .vectors = (int32_t)image->shape.dims[3] / 4};
}

static void pack_block(const struct separable_block *described, struct layer *layers,
                       program_id program, buffer_id constants, struct chain_block *block,
                       struct plan *plan)
{
    struct chain_layer *packed[] = {&block->first, &block->pointwise, &block->second};
    if (is_gated(described))
        describe_gate(described, block);
    else
        block->d = depthwise_of(&layers->convolution, 4, false);
    for (int i = 0; i < MAX_LAYERS && described->layers[i]; i++) {
        const struct tensor *result = separable_result(described, i);
        const bool is_filter = i == FIRST_LAYER;
        if (layers[i].node)
            *packed[i] = result->dtype == DTYPE_F16
                             ? pack_reals_of(&layers[i], is_filter, program, constants, plan)
                             : pack_bytes(&layers[i], is_filter, constants, plan);
        packed[i]->columns = (int32_t)result->shape.dims[3];
        // The slack puts a tile's rows in different banks.
        if (i < SECOND_LAYER && described->layers[i + 1])
            packed[i]->pitch =
                (int32_t)round_up(result->shape.dims[3] * dtype_info(result->dtype)->size, 16) + 8;
    }
}

program_id chain_layers_pack(const struct separable_chain *chain, struct chain_block *blocks,
                             buffer_id constants, struct plan *plan)
{
    const int count = chain->count * MAX_LAYERS;
    struct layer *layers = plan_alloc(plan, (size_t)count, sizeof(*layers));
    struct form form;
    if (!layers || !read_form(chain, &form))
        return 0;
    for (int i = 0; i < count; i++) {
        const struct node *node = chain->blocks[i / MAX_LAYERS].layers[i % MAX_LAYERS];
        if (node && separable_read(node, i % MAX_LAYERS, &layers[i].convolution))
            layers[i].node = node;
    }
    const bool is_half = form.dtype == DTYPE_F16;
    const struct stage_setup stage =
        is_half ? (struct stage_setup){0} : plan_stages(layers, count, plan);
    const program_id program = program_for(&form, layers[POINTWISE_LAYER].convolution.linear,
                                           is_half ? NULL : &stage, plan);
    for (int i = 0; i < chain->count; i++, layers += MAX_LAYERS)
        pack_block(&chain->blocks[i], layers, program, constants, &blocks[i], plan);
    return program;
}
