// A byte_map becomes part of the output stage of the convolution that it reads, or of a softmax.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/softmax.h"
#include "daemon/passes/pass.h"

static bool end_softmax(struct graph *graph, struct node *softmax, struct node *map,
                        struct status *status)
{
    const struct mapped_softmax params = {softmax, map->params};
    const struct node_spec spec = {
        .name = softmax->name,
        .op = &op_softmax_map,
        .params = pool_copy(&graph->pool, &params, sizeof(params)),
        .inputs = BINDINGS({"input", softmax->inputs[0]}),
        .outputs = BINDINGS({"output", map->outputs[0]}),
    };
    if (!spec.params)
        return status_out_of_memory(status);
    graph_remove_node(graph, softmax);
    return graph_replace_node(graph, map, &spec, status);
}

bool absorb_map(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_byte_map)
        return true;
    struct tensor *source = node->inputs[0];
    if (sole_writer(source, &op_softmax))
        return end_softmax(graph, source->writer, node, &plan->status);
    struct node *convolution =
        sole_writer(source, &op_conv2d) ?: sole_writer(source, &op_depthwise_conv2d);
    // With a count, a conv2d skips work that a fused one would do.
    if (!convolution || (convolution->op == &op_conv2d && convolution->inputs[3]))
        return true;
    struct fused_convolution *params = pool_alloc(&graph->pool, 1, sizeof(*params));
    if (!params)
        return status_out_of_memory(&plan->status);
    *params = (struct fused_convolution){convolution->params, tensor_detached(source),
                                         .map = node->params};
    const struct node_spec spec = {
        .name = convolution->name,
        .op = convolution->op == &op_conv2d ? &op_conv2d_map : &op_depthwise_map,
        .params = params,
        .inputs = BINDINGS({"input", convolution->inputs[0]}, {"weights", convolution->inputs[1]},
                           {"bias", convolution->inputs[2]}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    graph_remove_node(graph, convolution);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
