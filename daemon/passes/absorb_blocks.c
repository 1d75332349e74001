// A convolution between a space_to_batch and a batch_to_space is a dilated one.
#include "daemon/ops/linear/convolution.h"
#include "daemon/passes/pass.h"

static bool is_plain(const Armcld__V1__ConvolutionParams *params)
{
    bool plain = params->padding_mode != ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME;
    for (size_t i = 0; i < 2; i++)
        plain &= (!params->n_stride || params->stride[i] == 1) &&
                 (!params->n_dilation || params->dilation[i] == 1);
    for (size_t i = 0; i < params->n_padding; i++)
        plain &= !params->padding[i];
    return plain;
}

// False if the blocks differ, or more is cut off than was added.
static bool net_padding(const Armcld__V1__BlockParams *split, const Armcld__V1__BlockParams *join,
                        int32_t padding[4])
{
    enum { MAX_PADDING = 1 << 16 }; // so that the convolution's own limits hold
    for (size_t side = 0; side < 4; side++) {
        padding[side] = (split->n_padding ? split->padding[side] : 0) -
                        (join->n_padding ? join->padding[side] : 0);
        if (padding[side] < 0 || padding[side] > MAX_PADDING ||
            split->block[side / 2] != join->block[side / 2])
            return false;
    }
    return true;
}

bool absorb_blocks(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_batch_to_space || !tensor_elements(node->outputs[0]))
        return true;
    struct node *convolution = sole_writer(node->inputs[0], &op_conv2d)
                                   ?: sole_writer(node->inputs[0], &op_depthwise_conv2d);
    struct node *split =
        convolution ? sole_writer(convolution->inputs[0], &op_space_to_batch) : NULL;
    int32_t padding[4];
    if (!split || !is_nhwc(convolution) || !is_plain(convolution->params) ||
        !tensor_elements(split->inputs[0]) || !net_padding(split->params, node->params, padding))
        return true;

    Armcld__V1__ConvolutionParams *params =
        pool_copy(&graph->pool, convolution->params, sizeof(*params));
    if (!params || !(params->padding = pool_copy(&graph->pool, padding, sizeof(padding))))
        return status_out_of_memory(&plan->status);
    params->padding_mode = ARMCLD__V1__PADDING_MODE__PADDING_MODE_EXPLICIT;
    params->n_padding = 4;
    params->dilation = ((const Armcld__V1__BlockParams *)split->params)->block;
    params->n_dilation = 2;
    const struct node_spec spec = {
        .name = convolution->name,
        .op = convolution->op,
        .params = params,
        .inputs = BINDINGS({"input", split->inputs[0]}, {"weights", convolution->inputs[1]},
                           {"bias", convolution->inputs[2]}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    graph_remove_node(graph, convolution);
    graph_remove_node(graph, split);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
