// A fully connected layer takes in the mean over an image that it reads, and a second layer then
// takes in both.
#include "daemon/ops/linear/fused_convolution.h"
#include "daemon/ops/linear/pooled.h"
#include "daemon/passes/merge.h"
#include "daemon/passes/pass.h"

bool absorb_pooling(struct graph *graph, struct node *node, struct plan *plan)
{
    if (node->op != &op_fully_connected && !is_uncounted_conv2d(node))
        return true;
    struct node *reshape =
        sole_writer(node->inputs[0], &op_reshape) ?: sole_writer(node->inputs[0], &op_squeeze);
    const struct tensor *source = (reshape ?: node)->inputs[0];
    struct node *before = source->writer;
    if (!before || tensor_reader_count(source) != 1)
        return true;
    const struct pooled *inner = before->op == &op_pooled ? before->params : NULL;
    const struct pooled params = {inner ? inner->pool : before, inner ? inner->last : NULL, node};
    if ((inner && inner->middle) || !plan_may_merge(plan, "pooled", &params))
        return true;

    const struct node_spec spec = {.op = &op_pooled,
                                   .params = pool_copy(&graph->pool, &params, sizeof(params)),
                                   .outputs = BINDINGS({"output", node->outputs[0]})};
    if (reshape)
        graph_remove_node(graph, reshape);
    graph_remove_node(graph, before);
    const struct node *layers[] = {params.pool, params.middle, params.last};
    return merge_layers(graph, node, spec, layers, COUNT_OF(layers), &plan->status);
}
