#include "daemon/graph/edit.h"

void graph_remove_node(struct graph *graph, struct node *node)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->shape_is_stated = true;
    graph_unlink_node(graph, node);
}

struct node *graph_insert_helper(struct graph *graph, struct node *next, const struct node *kin,
                                 const struct node_spec *spec, struct status *status)
{
    struct node *node = graph_insert_node(graph, next, spec, status);
    if (node) {
        node->id = kin->id;
        graph->node_ids--;
    }
    return node;
}

struct node *graph_replace_node(struct graph *graph, struct node *old, const struct node_spec *spec,
                                struct status *status)
{
    struct node *next = TAILQ_NEXT(old, link);
    graph_remove_node(graph, old);
    return graph_insert_helper(graph, next, old, spec, status);
}

bool graph_replace_input(struct graph *graph, struct node *node, size_t place,
                         struct tensor *tensor, struct status *status)
{
    struct node *next = TAILQ_NEXT(node, link);
    graph_remove_node(graph, node);
    node->inputs[place] = tensor;
    graph_link_node(graph, node, next);
    return node_check(node, status);
}

void graph_redirect_readers(struct tensor *old, struct tensor *tensor)
{
    for (struct use *use; (use = LIST_FIRST(&old->readers));) {
        LIST_REMOVE(use, link);
        LIST_INSERT_HEAD(&tensor->readers, use, link);
        use->node->inputs[use - use->node->uses] = tensor;
    }
    tensor->use_count += old->use_count;
    old->use_count = 0;
}

static bool is_used(const struct node *node)
{
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && tensor_reader_count(node->outputs[i]))
            return true;
    return false;
}

void graph_drop_unused(struct graph *graph)
{
    for (struct node *node = TAILQ_LAST(&graph->nodes, node_list), *before; node; node = before) {
        before = TAILQ_PREV(node, node_list, link);
        if (!is_used(node))
            graph_remove_node(graph, node);
    }
    graph->node_ids = graph->tensor_ids = 0;
    FOR_EACH_NODE (node, graph)
        node->id = graph->node_ids++;
    for (struct tensor *tensor = TAILQ_FIRST(&graph->tensors), *next; tensor; tensor = next) {
        next = TAILQ_NEXT(tensor, link);
        if (tensor->is_input || tensor->writer || tensor_reader_count(tensor))
            tensor->id = graph->tensor_ids++;
        else
            TAILQ_REMOVE(&graph->tensors, tensor, link);
    }
}

struct node *sole_writer(const struct tensor *tensor, const struct op *op)
{
    return tensor_reader_count(tensor) == 1 && tensor->writer && tensor->writer->op == op
               ? tensor->writer
               : NULL;
}
