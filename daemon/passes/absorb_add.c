// An 8-bit add of equal shapes becomes part of the output stage of a conv2d that it reads. The two
// take the add's place, where both addends exist.
#include "daemon/ops/linear/conv2d_add.h"
#include "daemon/passes/pass.h"

static bool absorb(struct graph *graph, struct node *add, int side, struct status *status)
{
    struct node *convolution = add->inputs[side]->writer;
    struct conv2d_add *params = pool_alloc(&graph->pool, 1, sizeof(*params));
    if (!params)
        return status_out_of_memory(status);
    *params = (struct conv2d_add){convolution->params, tensor_detached(add->inputs[side]),
                                  add->params, side == 0};
    const struct node_spec spec = {
        .name = convolution->name,
        .op = &op_conv2d_add,
        .params = params,
        .inputs = BINDINGS({"input", convolution->inputs[0]}, {"weights", convolution->inputs[1]},
                           {"bias", convolution->inputs[2]}, {"addend", add->inputs[!side]}),
        .outputs = BINDINGS({"output", add->outputs[0]}),
    };
    graph_remove_node(graph, convolution);
    return graph_replace_node(graph, add, &spec, status);
}

bool absorb_add(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_add || !stage_can_add(node))
        return true;
    for (int side = 1; side >= 0; side--) {
        const struct node *convolution = sole_writer(node->inputs[side], &op_conv2d);
        if (convolution && is_nhwc(convolution))
            return absorb(graph, node, side, &plan->status);
    }
    return true;
}
