// Validation: who writes each tensor, an order for the nodes, then each operator's own check.
#include "daemon/graph/graph.h"

#include <string.h>

#include "daemon/graph/decode.h"
#include "daemon/graph/implied.h"
#include "daemon/graph/ports.h"
#include "daemon/graph/tensors.h"

struct origin {
    bool given; // a constant or an input
    struct node *writer;
};

struct visit {
    enum { UNSEEN, OPEN, PLACED } state;
    size_t next_input;
    struct node *reader; // the node to go back to
};

struct loader {
    struct graph *graph;
    Armcld__V1__Graph *message;
    struct status *status;
    struct node *nodes; // in the message's order
    struct origin *origins;
    struct visit *visits;
};

// Cuts an overlong name between characters, so that messages have room for the rule.
static const char *name_of(struct pool *pool, const char *name, size_t index)
{
    enum { MAX_NAME_BYTES = 512 };
    if (!name || !*name)
        return pool_printf(pool, "#%zu", index);
    size_t length = strnlen(name, MAX_NAME_BYTES);
    if (!name[length])
        return name;
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    return pool_printf(pool, "%.*s...", (int)length, name);
}

static bool out_of_memory(struct status *status)
{
    return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory while checking the graph");
}

static bool blame(const struct node *node, struct status *status)
{
    if (node->op && strcmp(node->op->name, node->name) != 0)
        status_prefix(status, "node '%s' (%s): ", node->name, node->op->name);
    else
        status_prefix(status, "node '%s': ", node->name);
    return false;
}

static struct origin *origin_of(const struct loader *loader, const struct tensor *tensor)
{
    return &loader->origins[tensor - loader->graph->tensors];
}

static bool claims_shape(const struct loader *loader, const struct tensor *tensor)
{
    return loader->message->tensors[tensor - loader->graph->tensors]->shape;
}

static bool allocate(struct loader *loader)
{
    struct graph *graph = loader->graph;
    const Armcld__V1__Graph *message = loader->message;
    struct pool *pool = &graph->pool;
    if (!graph_imply_outputs(pool, loader->message))
        return out_of_memory(loader->status);
    graph->tensor_count = message->n_tensors;
    graph->input_count = message->n_inputs;
    graph->output_count = message->n_outputs;
    graph->tensors = pool_alloc(pool, message->n_tensors, sizeof(struct tensor));
    graph->nodes = pool_alloc(pool, message->n_nodes, sizeof(struct node));
    graph->inputs = pool_alloc(pool, message->n_inputs, sizeof(struct tensor *));
    graph->outputs = pool_alloc(pool, message->n_outputs, sizeof(struct tensor *));
    loader->nodes = pool_alloc(pool, message->n_nodes, sizeof(struct node));
    loader->origins = pool_alloc(pool, message->n_tensors, sizeof(struct origin));
    loader->visits = pool_alloc(pool, message->n_nodes, sizeof(struct visit));
    return (graph->tensors && graph->nodes && graph->inputs && graph->outputs && loader->nodes &&
            loader->origins && loader->visits) ||
           out_of_memory(loader->status);
}

static bool read_tensors(struct loader *loader)
{
    struct graph *graph = loader->graph;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        struct tensor *tensor = &graph->tensors[i];
        tensor->name = name_of(&graph->pool, loader->message->tensors[i]->name, i);
        if (!tensor->name)
            return out_of_memory(loader->status);
        if (!tensor_read(tensor, loader->message->tensors[i], loader->status)) {
            status_prefix(loader->status, "tensor '%s': ", tensor->name);
            return false;
        }
        loader->origins[i].given = tensor->data;
        if (tensor->data && !tensor_check_size(tensor, &graph->limits, loader->status))
            return false;
    }
    return true;
}

static bool read_list(struct loader *loader, const char *side, const uint32_t *indices,
                      size_t count, struct tensor **tensors)
{
    enum { MAX_GRAPH_PORTS = 1024 };
    if (count > MAX_GRAPH_PORTS)
        return status_fail(loader->status, STATUS_LIMIT, "the graph has %zu %ss; the limit is %d",
                           count, side, MAX_GRAPH_PORTS);
    for (size_t i = 0; i < count; i++) {
        if (indices[i] >= loader->graph->tensor_count)
            return status_fail(loader->status, STATUS_GRAPH,
                               "%s %zu is tensor %u; the graph has %zu", side, i, indices[i],
                               loader->graph->tensor_count);
        tensors[i] = &loader->graph->tensors[indices[i]];
    }
    return true;
}

static bool read_inputs(struct loader *loader)
{
    struct graph *graph = loader->graph;
    if (!read_list(loader, "input", loader->message->inputs, graph->input_count, graph->inputs))
        return false;
    for (size_t i = 0; i < graph->input_count; i++) {
        const struct tensor *input = graph->inputs[i];
        if (origin_of(loader, input)->given)
            return status_fail(loader->status, STATUS_GRAPH,
                               "input '%s' is %s; a tensor has one source", input->name,
                               input->data ? "also a constant" : "listed twice");
        if (!claims_shape(loader, input))
            return status_fail(loader->status, STATUS_INPUT_SHAPE,
                               "input '%s' has no shape; it needs one", input->name);
        if (!tensor_check_size(input, &graph->limits, loader->status))
            return false;
        origin_of(loader, input)->given = true;
    }
    return true;
}

static bool claim_outputs(struct loader *loader, struct node *node)
{
    for (size_t i = 0; i < MAX_PORTS; i++) {
        const struct tensor *output = node->outputs[i];
        if (!output)
            continue;
        struct origin *origin = origin_of(loader, output);
        if (origin->writer)
            return status_fail(loader->status, STATUS_GRAPH,
                               "tensor '%s' is written twice: node '%s' writes it too",
                               output->name, origin->writer->name);
        if (origin->given)
            return status_fail(loader->status, STATUS_GRAPH,
                               "tensor '%s' is written twice: it is also %s", output->name,
                               output->data ? "a constant" : "an input of the graph");
        origin->writer = node;
    }
    return true;
}

static bool read_nodes(struct loader *loader)
{
    for (size_t i = 0; i < loader->message->n_nodes; i++) {
        struct node *node = &loader->nodes[i];
        const Armcld__V1__Node *message = loader->message->nodes[i];
        node->name = name_of(&loader->graph->pool, message->name, i);
        if (!node->name)
            return out_of_memory(loader->status);
        if (!node_read(loader->graph, node, message, loader->status) ||
            !claim_outputs(loader, node))
            return blame(node, loader->status);
    }
    return true;
}

// Depth first without recursion. Nodes that were given in a workable order keep it.
static bool place_with_writers(struct loader *loader, struct node *node)
{
    while (node) {
        struct visit *visit = &loader->visits[node - loader->nodes];
        visit->state = OPEN;
        if (visit->next_input == node->input_count) {
            visit->state = PLACED;
            loader->graph->nodes[loader->graph->node_count++] = *node;
            node = visit->reader;
            continue;
        }
        const struct tensor *input = node->inputs[visit->next_input++];
        if (!input || origin_of(loader, input)->given)
            continue;
        struct node *writer = origin_of(loader, input)->writer;
        if (!writer) {
            status_set(loader->status, STATUS_GRAPH,
                       "tensor '%s' is dangling: it must be a constant, an input of the graph or a "
                       "node's output",
                       input->name);
            return blame(node, loader->status);
        }
        struct visit *next = &loader->visits[writer - loader->nodes];
        if (next->state == OPEN) {
            status_set(loader->status, STATUS_GRAPH,
                       "it is in a cycle, through tensor '%s' from node '%s'", input->name,
                       writer->name);
            return blame(node, loader->status);
        }
        if (next->state == UNSEEN) {
            next->reader = node;
            node = writer;
        }
    }
    return true;
}

static bool sort_nodes(struct loader *loader)
{
    for (size_t i = 0; i < loader->message->n_nodes; i++)
        if (loader->visits[i].state == UNSEEN && !place_with_writers(loader, &loader->nodes[i]))
            return false;
    return true;
}

static bool check_node(struct loader *loader, struct node *node)
{
    struct status *status = loader->status;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->rows && !node_input_port(node, i)->variable_rows)
            return status_fail(
                status, STATUS_INPUT_SHAPE,
                "the rows of tensor '%s' depend on the data; input '%s' needs a fixed shape",
                node->inputs[i]->name, node_input_port(node, i)->role);

    struct shape claimed[MAX_PORTS] = {0};
    for (size_t i = 0; i < MAX_PORTS; i++)
        if (node->outputs[i])
            claimed[i] = node->outputs[i]->shape;
    if (!node->op->check(node, status))
        return false;

    for (size_t i = 0; i < MAX_PORTS; i++) {
        const struct tensor *output = node->outputs[i];
        if (!output)
            continue;
        // Any number of rows that a run could give is a sound claim.
        if (output->rows && claimed[i].dims[0] <= output->shape.dims[0])
            claimed[i].dims[0] = output->shape.dims[0];
        if (claims_shape(loader, output) && !shape_equal(&claimed[i], &output->shape))
            return status_fail(status, STATUS_OUTPUT_SHAPE,
                               "tensor '%s' is said to have shape %s; the inputs give %s",
                               output->name, shape_text(&claimed[i]).text,
                               shape_text(&output->shape).text);
        if (!tensor_check_size(output, node->limits, status))
            return false;
    }
    return true;
}

static bool check_nodes(struct loader *loader)
{
    for (size_t i = 0; i < loader->graph->node_count; i++)
        if (!check_node(loader, &loader->graph->nodes[i]))
            return blame(&loader->graph->nodes[i], loader->status);
    return true;
}

static bool read_outputs(struct loader *loader)
{
    struct graph *graph = loader->graph;
    if (!graph->output_count)
        return status_fail(loader->status, STATUS_GRAPH,
                           "the graph has no outputs; it needs at least one");
    if (!read_list(loader, "output", loader->message->outputs, graph->output_count, graph->outputs))
        return false;
    for (size_t i = 0; i < graph->output_count; i++) {
        const struct origin *origin = origin_of(loader, graph->outputs[i]);
        if (!origin->given && !origin->writer)
            return status_fail(loader->status, STATUS_GRAPH,
                               "output '%s' is dangling: no node writes it",
                               graph->outputs[i]->name);
    }
    return true;
}

struct graph *graph_load(const void *bytes, size_t size, const struct graph_limits *limits,
                         struct status *status)
{
    struct graph *graph = calloc(1, sizeof(*graph));
    if (!graph) {
        out_of_memory(status);
        return NULL;
    }
    graph->limits = *limits;
    struct loader loader = {.graph = graph, .status = status};
    loader.message = graph_decode(&graph->message, bytes, size, limits, status);
    if (loader.message && allocate(&loader) && read_tensors(&loader) && read_inputs(&loader) &&
        read_nodes(&loader) && sort_nodes(&loader) && check_nodes(&loader) && read_outputs(&loader))
        return graph;
    graph_free(graph);
    return NULL;
}

void graph_free(struct graph *graph)
{
    if (!graph)
        return;
    message_memory_free(&graph->message);
    pool_free(&graph->pool);
    free(graph);
}
