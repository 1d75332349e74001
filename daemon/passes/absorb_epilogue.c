// A float conv2d takes in the add that reads it, with any zeros that lengthen the other addend's
// channels, and then a PReLU.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/patterns.h"

struct epilogue {
    struct node *convolution;
    struct fused_convolution params;
    struct tensor *addend, *slopes;
};

// False unless the tensor's one reader can be taken into the convolution that writes it.
static bool read_writer(const struct tensor *tensor, struct epilogue *epilogue)
{
    struct node *fused = sole_writer(tensor, &op_conv2d_floats);
    struct node *plain = sole_writer(tensor, &op_conv2d);
    const struct node *writer = fused ?: plain;
    if (!writer || fused_operands_of(writer).params->layout != ARMCLD__V1__LAYOUT__LAYOUT_NHWC ||
        has_groups(writer))
        return false;
    if (fused)
        *epilogue = (struct epilogue){fused, *(const struct fused_convolution *)fused->params,
                                      fused->inputs[ADDEND_PLACE], fused->inputs[SLOPES_PLACE]};
    else if (!plain->inputs[3])
        *epilogue = (struct epilogue){.convolution = plain,
                                      .params = {plain->params, .result = tensor_detached(tensor)}};
    else
        return false;
    return !epilogue->slopes && tensor_elements(tensor);
}

static bool replace(struct graph *graph, struct node *node, const struct epilogue *epilogue,
                    struct status *status)
{
    struct tensor *const *inputs = epilogue->convolution->inputs;
    const struct node_spec spec = {
        .name = epilogue->convolution->name,
        .op = &op_conv2d_floats,
        .params = pool_copy(&graph->pool, &epilogue->params, sizeof(epilogue->params)),
        .inputs = BINDINGS({"input", inputs[0]}, {"weights", inputs[1]}, {"bias", inputs[2]},
                           {"addend", epilogue->addend}, {"slopes", epilogue->slopes}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    if (!spec.params)
        return status_out_of_memory(status);
    graph_remove_node(graph, epilogue->convolution);
    return graph_replace_node(graph, node, &spec, status);
}

static bool absorb_sum(struct graph *graph, struct node *add, struct status *status)
{
    struct epilogue epilogue;
    for (int side = 1; side >= 0; side--) {
        if (!read_writer(add->inputs[side], &epilogue) || epilogue.addend)
            continue;
        epilogue.params.add = add->params;
        epilogue.addend = take_unpadded(graph, add->inputs[!side]);
        return replace(graph, add, &epilogue, status);
    }
    return true;
}

static bool has_one_slope_per_channel(const struct node *prelu)
{
    const struct shape *slopes = &prelu->inputs[1]->shape, *input = &prelu->inputs[0]->shape;
    return input->rank == 4 && slopes->rank >= 1 && slopes->rank <= 4 && !prelu->inputs[1]->rows &&
           slopes->dims[slopes->rank - 1] == input->dims[3] &&
           tensor_elements(prelu->inputs[1]) == input->dims[3];
}

bool absorb_epilogue(struct graph *graph, struct node *node, struct plan *plan)
{
    if ((node->op != &op_add && node->op != &op_prelu) || node->outputs[0]->dtype != DTYPE_F32)
        return true;
    if (node->op == &op_add)
        return !shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape) ||
               absorb_sum(graph, node, &plan->status);
    struct epilogue epilogue;
    if (!has_one_slope_per_channel(node) || !read_writer(node->inputs[0], &epilogue))
        return true;
    epilogue.slopes = node->inputs[1];
    return replace(graph, node, &epilogue, &plan->status);
}
