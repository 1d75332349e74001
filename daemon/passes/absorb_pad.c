// A pad before a convolution becomes the convolution's own padding. Both hold the zero point.
#include "daemon/ops/linear/convolution.h"
#include "daemon/passes/pass.h"

bool absorb_pad(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *pad = is_convolution(node) ? sole_writer(node->inputs[0], &op_pad) : NULL;
    const Armcld__V1__ConvolutionParams *params = node->params;
    if (!pad || !is_nhwc(node) ||
        params->padding_mode == ARMCLD__V1__PADDING_MODE__PADDING_MODE_SAME)
        return true;
    const Armcld__V1__PadParams *pad_params = pad->params;
    const int32_t *extra = pad_params->padding;
    if (pad_params->fill || pad->inputs[1] || !pad_params->n_padding || extra[0] || extra[1] ||
        extra[6] || extra[7] || !tensor_elements(pad->inputs[0]))
        return true;

    Armcld__V1__ConvolutionParams *wider = pool_copy(&graph->pool, params, sizeof(*params));
    int32_t *padding = pool_alloc(&graph->pool, 4, sizeof(*padding));
    if (!wider || !padding)
        return status_out_of_memory(&plan->status);
    for (int side = 0; side < 4; side++)
        padding[side] = extra[2 + side] + (params->n_padding ? params->padding[side] : 0);
    wider->padding_mode = ARMCLD__V1__PADDING_MODE__PADDING_MODE_EXPLICIT;
    wider->padding = padding;
    wider->n_padding = 4;
    node->params = wider;
    graph_remove_node(graph, pad);
    return graph_replace_input(graph, node, 0, pad->inputs[0], &plan->status);
}
