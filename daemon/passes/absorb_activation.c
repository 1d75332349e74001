// A float convolution takes in the logistic, swish, hard swish or leaky ReLU that reads it.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/tensor/common.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/patterns.h"

// The logistic, if the node multiplies its input by that.
static struct node *gate_of_swish(const struct node *node)
{
    for (int side = 0; node->op == &op_mul && side < 2; side++) {
        struct node *gate = sole_writer(node->inputs[side], &op_logistic);
        if (gate && gate->inputs[0] == node->inputs[!side] && !is_clamped(node))
            return gate;
    }
    return NULL;
}

static const char *option_for(const struct node *node)
{
    return node->op == &op_logistic     ? "-DACTIVATION=LOGISTIC"
           : node->op == &op_hard_swish ? "-DACTIVATION=HARD_SWISH"
           : node->op == &op_leaky_relu ? "-DLEAKY_RELU"
                                        : NULL;
}

bool absorb_activation(struct graph *graph, struct node *node, struct plan *plan)
{
    struct node *gate = gate_of_swish(node);
    const char *option = gate ? "-DACTIVATION=SWISH" : option_for(node);
    if (!option)
        return true;
    const struct tensor *source = (gate ?: node)->inputs[0];
    struct node *convolution = source->writer;
    // With a count, a conv2d skips work that a fused one would do.
    if (source->dtype != DTYPE_F32 || tensor_reader_count(source) != (gate ? 2 : 1) ||
        !convolution || !is_convolution(convolution) ||
        (convolution->op == &op_conv2d && convolution->inputs[3]))
        return true;
    const struct calculation own = (gate ?: node)->op->calculation(gate ?: node);
    const struct fused_convolution params = {
        convolution->params, tensor_detached(source),
        .activation = {option, own.alpha, own.function, gate != NULL}};
    const struct node_spec spec = {
        .name = convolution->name,
        .op = convolution->op == &op_conv2d ? &op_conv2d_floats : &op_depthwise_floats,
        .params = pool_copy(&graph->pool, &params, sizeof(params)),
        .inputs = BINDINGS({"input", convolution->inputs[0]}, {"weights", convolution->inputs[1]},
                           {"bias", convolution->inputs[2]}),
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    if (!spec.params)
        return status_out_of_memory(&plan->status);
    if (gate)
        graph_remove_node(graph, gate);
    graph_remove_node(graph, convolution);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
