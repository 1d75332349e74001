// A relu, relu6 or clamp of floats becomes the clamp of the convolution or add that it reads.
#include <math.h>

#include "daemon/ops/linear/convolution.h"
#include "daemon/passes/pass.h"
#include "daemon/passes/patterns.h"

bool absorb_rectifier(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_relu && node->op != &op_relu6 && node->op != &op_clamp)
        return true;
    struct tensor *between = node->inputs[0];
    struct node *producer = between->writer;
    if (between->dtype != DTYPE_F32 || !producer || tensor_reader_count(between) != 1 ||
        !(is_convolution(producer) || producer->op == &op_add) || is_clamped(producer))
        return true;

    const struct real_range range =
        node->op == &op_clamp ? params_range(node->params)
                              : (struct real_range){0, node->op == &op_relu6 ? 6 : INFINITY};
    const ProtobufCMessage *own = producer->params;
    void *params = pool_copy(&graph->pool, own, own->descriptor->sizeof_message);
    float *bounds = pool_copy(&graph->pool, (float[]){range.low, range.high}, sizeof(float[2]));
    if (!params || !bounds)
        return status_out_of_memory(&plan->status);
    params_set_clamp(params, bounds);

    struct binding inputs[MAX_PORTS];
    for (size_t i = 0; i < producer->input_count; i++)
        inputs[i] = (struct binding){producer->op->inputs[i].role, producer->inputs[i]};
    const struct node_spec spec = {
        .name = producer->name,
        .op = producer->op,
        .params = params,
        .inputs = {inputs, producer->input_count},
        .outputs = BINDINGS({"output", node->outputs[0]}),
    };
    graph_remove_node(graph, producer);
    return graph_replace_node(graph, node, &spec, &plan->status);
}
