#include "daemon/graph/fuse.h"

#include <string.h>

#include "daemon/ops/linear/separable.h"
#include "daemon/ops/linear/stage.h"

extern const struct op op_add, op_conv2d, op_depthwise_conv2d, op_pad, op_quantize;

struct link {
    struct node *writer;
    size_t readers; // the graph's outputs count
};

struct fuser {
    const struct graph *graph;
    struct plan *plan;
    struct link *links;
};

static struct link *link_of(const struct fuser *fuser, const struct tensor *tensor)
{
    return &fuser->links[tensor - fuser->graph->tensors];
}

// The node of this operator that writes the tensor, if only one node reads it.
static struct node *sole_producer(const struct fuser *fuser, const struct tensor *tensor,
                                  const struct op *op)
{
    const struct link *link = link_of(fuser, tensor);
    return link->readers == 1 && link->writer && link->writer->op == op ? link->writer : NULL;
}

static bool is_nhwc(const struct node *convolution)
{
    return ((const Armcld__V1__ConvolutionParams *)convolution->params)->layout ==
           ARMCLD__V1__LAYOUT__LAYOUT_NHWC;
}

// Makes a convolution read what its producer read.
static void absorb(struct fuser *fuser, struct node *convolution, struct node *producer)
{
    struct tensor **inputs = plan_alloc(fuser->plan, MAX_PORTS, sizeof(struct tensor *));
    if (!inputs)
        return;
    memcpy(inputs, convolution->inputs, convolution->input_count * sizeof(struct tensor *));
    inputs[0] = producer->inputs[0];
    convolution->inputs = inputs;
    producer->op = NULL;
}

// Both kinds of padding hold the zero point.
static void absorb_pad(struct fuser *fuser, struct node *convolution)
{
    struct node *pad = sole_producer(fuser, convolution->inputs[0], &op_pad);
    const Armcld__V1__ConvolutionParams *params = convolution->params;
    if (!pad || !is_nhwc(convolution) ||
        params->padding_mode == ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME)
        return;
    const Armcld__V1__PadParams *pad_params = pad->params;
    const int32_t *extra = pad_params->padding;
    if (!pad_params->n_padding || extra[0] || extra[1] || extra[6] || extra[7] ||
        !tensor_elements(pad->inputs[0]))
        return;
    struct {
        Armcld__V1__ConvolutionParams params;
        int32_t padding[4];
    } *wider = plan_alloc(fuser->plan, 1, sizeof(*wider));
    if (!wider)
        return;
    wider->params = *params;
    wider->params.padding_mode = ARMCLD__V1__PADDING_MODE__PADDING_MODE_EXPLICIT;
    wider->params.padding = wider->padding;
    wider->params.n_padding = 4;
    for (int side = 0; side < 4; side++)
        wider->padding[side] = extra[2 + side] + (params->n_padding ? params->padding[side] : 0);
    convolution->params = &wider->params;
    absorb(fuser, convolution, pad);
}

// A quantize that only changes signedness leaves every distance from the zero point as it was.
static void absorb_quantize(struct fuser *fuser, struct node *convolution)
{
    struct node *quantize = sole_producer(fuser, convolution->inputs[0], &op_quantize);
    // With per-channel weights, neither the checks nor the multipliers depend on the signedness.
    if (!quantize || convolution->inputs[1]->dtype != DTYPE_QSYMM8_PER_CHANNEL)
        return;
    const struct tensor *from = quantize->inputs[0], *to = quantize->outputs[0];
    if (dtype_in(from->dtype, DTYPES_QASYMM8) && tensor_scale(from, 0) == tensor_scale(to, 0) &&
        from->zero_point - dtype_info(from->dtype)->min ==
            to->zero_point - dtype_info(to->dtype)->min)
        absorb(fuser, convolution, quantize);
}

// The convolution moves to the add's place, where both addends exist.
static void absorb_into_add(struct fuser *fuser, struct node *add, const struct node *original)
{
    if (!stage_can_add(original))
        return;
    for (int side = 1; side >= 0; side--) {
        struct node *convolution = sole_producer(fuser, add->inputs[side], &op_conv2d);
        if (convolution && !convolution->sum && is_nhwc(convolution)) {
            *add = *convolution;
            add->sum = original;
            convolution->op = NULL;
            return;
        }
    }
}

// A convolution takes in the depthwise one that it reads, or else joins the pair that it follows.
static void absorb_separable(struct fuser *fuser, struct node *convolution)
{
    struct node *depthwise = sole_producer(fuser, convolution->inputs[0], &op_depthwise_conv2d);
    struct node *pair = link_of(fuser, convolution->inputs[0])->writer;
    if (depthwise && separable_fits(depthwise, convolution, NULL, fuser->plan)) {
        convolution->op = &op_separable;
        convolution->source = depthwise;
        depthwise->op = NULL;
    } else if (pair && pair->op == &op_separable && !pair->follower && !convolution->sum &&
               separable_fits(pair->source, pair, convolution, fuser->plan)) {
        pair->follower = convolution;
        link_of(fuser, convolution->outputs[0])->writer = pair;
        convolution->op = NULL;
    }
}

static size_t reads_by(const struct node *block, const struct tensor *tensor)
{
    return (block->source->inputs[0] == tensor) + (separable_residual(block) == tensor);
}

// A block takes in the one before it, if it reads only that one and nothing else does.
static void absorb_previous(struct fuser *fuser, struct node *block)
{
    struct node *previous = link_of(fuser, block->source->inputs[0])->writer;
    if (!previous || previous->op != &op_separable || !separable_may_follow(block, previous) ||
        (block->sum && link_of(fuser, separable_residual(block))->writer != previous))
        return;
    const struct tensor *first = separable_output(previous);
    const struct tensor *second = previous->follower ? previous->follower->outputs[0] : NULL;
    if (link_of(fuser, first)->readers != reads_by(block, first) + (second != NULL) ||
        (second && link_of(fuser, second)->readers != reads_by(block, second)))
        return;
    block->previous = previous;
    previous->op = NULL;
}

const struct node *graph_fuse(const struct graph *graph, struct plan *plan)
{
    struct fuser fuser = {graph, plan, plan_alloc(plan, graph->tensor_count, sizeof(struct link))};
    struct node *nodes = plan_alloc(plan, graph->node_count, sizeof(struct node));
    if (!nodes)
        return NULL;
    for (size_t i = 0; i < graph->output_count; i++)
        link_of(&fuser, graph->outputs[i])->readers++;
    for (size_t i = 0; i < graph->node_count; i++) {
        nodes[i] = graph->nodes[i];
        link_of(&fuser, nodes[i].outputs[0])->writer = &nodes[i];
        for (size_t input = 0; input < nodes[i].input_count; input++)
            if (nodes[i].inputs[input])
                link_of(&fuser, nodes[i].inputs[input])->readers++;
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        if (nodes[i].op == &op_conv2d || nodes[i].op == &op_depthwise_conv2d) {
            absorb_pad(&fuser, &nodes[i]);
            absorb_quantize(&fuser, &nodes[i]);
        } else if (nodes[i].op == &op_add) {
            absorb_into_add(&fuser, &nodes[i], &graph->nodes[i]);
        }
    }
    for (size_t i = 0; i < graph->node_count; i++)
        if (nodes[i].op == &op_conv2d)
            absorb_separable(&fuser, &nodes[i]);
    for (size_t i = 0; i < graph->node_count; i++)
        if (nodes[i].op == &op_separable)
            absorb_previous(&fuser, &nodes[i]);
    return nodes;
}
