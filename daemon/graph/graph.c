#include "daemon/graph/graph.h"

struct graph *graph_new(const struct graph_limits *limits, struct status *status)
{
    struct graph *graph = calloc(1, sizeof(*graph));
    if (!graph) {
        status_out_of_memory(status);
        return NULL;
    }
    graph->limits = *limits;
    TAILQ_INIT(&graph->tensors);
    TAILQ_INIT(&graph->nodes);
    return graph;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    message_memory_free(&graph->message);
    pool_free(&graph->pool);
    free(graph);
}

size_t tensor_reader_count(const struct tensor *tensor)
{
    return tensor->use_count + tensor->exports + tensor->is_pinned;
}

struct tensor *graph_link_tensor(struct graph *graph, const struct tensor *description)
{
    struct tensor *tensor = pool_alloc(&graph->pool, 1, sizeof(*tensor));
    if (!tensor)
        return NULL;
    *tensor = tensor_detached(description);
    tensor->data = description->data;
    tensor->is_fixed = description->data;
    tensor->rows_axis = description->rows_axis;
    tensor->shape_is_stated = description->shape_is_stated;
    tensor->id = graph->tensor_ids++;
    TAILQ_INSERT_TAIL(&graph->tensors, tensor, link);
    return tensor;
}

struct node *graph_alloc_node(struct graph *graph, size_t input_count, size_t output_count)
{
    struct pool *pool = &graph->pool;
    struct node *node = pool_alloc(pool, 1, sizeof(*node));
    struct tensor **tensors = pool_alloc(pool, input_count + output_count, sizeof(struct tensor *));
    const struct port **ports = pool_alloc(pool, input_count + output_count, sizeof(struct port *));
    struct use *uses = pool_alloc(pool, input_count, sizeof(*uses));
    if (!node || !tensors || !ports || !uses)
        return NULL;
    *node = (struct node){.inputs = tensors,
                          .outputs = tensors + input_count,
                          .input_ports = ports,
                          .output_ports = ports + input_count,
                          .input_count = input_count,
                          .output_count = output_count,
                          .limits = &graph->limits,
                          .uses = uses};
    return node;
}

void graph_link_node(struct graph *graph, struct node *node, struct node *next)
{
    bool is_fixed = true;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        is_fixed &= node->inputs[i]->is_fixed;
        node->uses[i].node = node;
        node->inputs[i]->use_count++;
        LIST_INSERT_HEAD(&node->inputs[i]->readers, &node->uses[i], link);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        node->outputs[i]->writer = node;
        node->outputs[i]->is_fixed = is_fixed;
    }
    if (next)
        TAILQ_INSERT_BEFORE(next, node, link);
    else
        TAILQ_INSERT_TAIL(&graph->nodes, node, link);
}

void graph_unlink_node(struct graph *graph, struct node *node)
{
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        node->inputs[i]->use_count--;
        LIST_REMOVE(&node->uses[i], link);
    }
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->writer = NULL;
    TAILQ_REMOVE(&graph->nodes, node, link);
}

static bool append(struct pool *pool, struct tensor ***list, size_t *count, struct tensor *tensor)
{
    struct tensor **grown = pool_grow(pool, *list, *count, sizeof(struct tensor *));
    if (!grown)
        return false;
    grown[(*count)++] = tensor;
    *list = grown;
    return true;
}

bool graph_link_input(struct graph *graph, struct tensor *tensor)
{
    tensor->is_input = true;
    return append(&graph->pool, &graph->inputs, &graph->input_count, tensor);
}

bool graph_link_output(struct graph *graph, struct tensor *tensor)
{
    tensor->exports++;
    return append(&graph->pool, &graph->outputs, &graph->output_count, tensor);
}

// `twins` has the copy's tensors, by id.
static bool copy_node(struct graph *copy, const struct node *original, struct tensor *const *twins)
{
    struct node *node = graph_alloc_node(copy, original->input_count, original->output_count);
    if (!node)
        return false;
    node->id = original->id;
    node->name = original->name;
    node->op = original->op;
    node->params = original->params;
    node->input_ports = original->input_ports;
    node->output_ports = original->output_ports;
    for (size_t i = 0; i < node->input_count; i++)
        node->inputs[i] = original->inputs[i] ? twins[original->inputs[i]->id] : NULL;
    for (size_t i = 0; i < node->output_count; i++)
        node->outputs[i] = original->outputs[i] ? twins[original->outputs[i]->id] : NULL;
    graph_link_node(copy, node, NULL);
    return true;
}

static bool copy_parts(struct graph *copy, const struct graph *original)
{
    struct tensor **twins = pool_alloc(&copy->pool, original->tensor_ids, sizeof(struct tensor *));
    if (!twins)
        return false;
    const struct tensor *tensor;
    TAILQ_FOREACH (tensor, &original->tensors, link)
        if (!(twins[tensor->id] = graph_link_tensor(copy, tensor)))
            return false;
    TAILQ_FOREACH (tensor, &original->tensors, link)
        twins[tensor->id]->rows = tensor->rows ? twins[tensor->rows->id] : NULL;
    FOR_EACH_NODE (node, original)
        if (!copy_node(copy, node, twins))
            return false;
    copy->node_ids = original->node_ids;
    for (size_t i = 0; i < original->input_count; i++)
        if (!graph_link_input(copy, twins[original->inputs[i]->id]))
            return false;
    for (size_t i = 0; i < original->output_count; i++)
        if (!graph_link_output(copy, twins[original->outputs[i]->id]))
            return false;
    return true;
}

struct graph *graph_copy(const struct graph *original, struct status *status)
{
    struct graph *copy = graph_new(&original->limits, status);
    if (copy && copy_parts(copy, original))
        return copy;
    graph_free(copy);
    status_out_of_memory(status);
    return NULL;
}
