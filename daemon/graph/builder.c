#include "daemon/graph/builder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool blame_node(const char *name, const struct op *op, struct status *status)
{
    if (op && strcmp(op->name, name) != 0)
        status_prefix(status, "node '%s' (%s): ", name, op->name);
    else
        status_prefix(status, "node '%s': ", name);
    return false;
}

struct tensor *graph_add_tensor(struct graph *graph, const struct tensor *description,
                                struct status *status)
{
    if (!tensor_check_quantization(description, status)) {
        status_prefix(status, "tensor '%s': ", description->name);
        return NULL;
    }
    if (description->data && !tensor_check_size(description, graph->limits.tensor_bytes, status))
        return NULL;
    struct tensor *tensor = graph_link_tensor(graph, description);
    if (!tensor)
        status_out_of_memory(status);
    return tensor;
}

static bool require_room(size_t count, const char *side, struct status *status)
{
    return count < MAX_GRAPH_PORTS ||
           status_fail(status, STATUS_LIMIT, "the graph has more than %zu %ss; the limit is %d",
                       count, side, MAX_GRAPH_PORTS);
}

bool graph_add_input(struct graph *graph, struct tensor *tensor, struct status *status)
{
    if (tensor_has_source(tensor))
        return status_fail(status, STATUS_GRAPH, "input '%s' is %s; a tensor has one source",
                           tensor->name,
                           tensor->data     ? "also a constant"
                           : tensor->writer ? "also a node's output"
                                            : "listed twice");
    if (!tensor->shape_is_stated)
        return status_fail(status, STATUS_INPUT_SHAPE, "input '%s' has no shape; it needs one",
                           tensor->name);
    return require_room(graph->input_count, "input", status) &&
           tensor_check_size(tensor, graph->limits.tensor_bytes, status) &&
           (graph_link_input(graph, tensor) || status_out_of_memory(status));
}

bool graph_add_output(struct graph *graph, struct tensor *tensor, struct status *status)
{
    if (!tensor_has_source(tensor))
        return status_fail(status, STATUS_GRAPH, "output '%s' is dangling: no node writes it",
                           tensor->name);
    return require_room(graph->output_count, "output", status) &&
           (graph_link_output(graph, tensor) || status_out_of_memory(status));
}

static bool refuse_role(const struct port *ports, const char *side, const char *role,
                        struct status *status)
{
    char roles[128] = "";
    size_t length = 0;
    for (size_t i = 0; i < port_count(ports); i++)
        length += (size_t)snprintf(roles + length, sizeof(roles) - length, "%s%s", i ? ", " : "",
                                   ports[i].role);
    return status_fail(status, STATUS_GRAPH, "there is no %s '%.64s'; the %ss are: %s", side, role,
                       side, roles);
}

// Finds how many places a node needs for these tensors.
static bool count_places(const struct port *ports, const char *side, struct bindings given,
                         size_t *places, struct status *status)
{
    const unsigned count = port_count(ports);
    size_t taken[MAX_PORTS] = {0};
    for (const struct binding *binding = given.items; binding < given.items + given.count;
         binding++) {
        if (!binding->tensor)
            continue;
        unsigned port = 0;
        while (port < count && strcmp(ports[port].role, binding->role) != 0)
            port++;
        if (port == count)
            return refuse_role(ports, side, binding->role, status);
        if (taken[port]++ && !ports[port].repeats)
            return status_fail(status, STATUS_GRAPH, "%s '%s' is given twice; it takes one tensor",
                               side, binding->role);
        if (ports[port].dtypes && !require_dtype(binding->tensor, ports[port].dtypes, status))
            return false;
    }
    *places = 0;
    for (unsigned port = 0; port < count; port++) {
        if (!taken[port] && !ports[port].optional)
            return status_fail(status, STATUS_GRAPH, "%s '%s' is missing", side, ports[port].role);
        *places += taken[port] ?: 1;
    }
    return true;
}

static void fill_places(const struct port *ports, struct bindings given, struct tensor **tensors,
                        const struct port **place_ports)
{
    size_t place = 0;
    for (const struct port *port = ports; port < ports + port_count(ports); port++) {
        const size_t first = place;
        for (size_t i = 0; i < given.count; i++) {
            if (given.items[i].tensor && !strcmp(given.items[i].role, port->role)) {
                tensors[place] = given.items[i].tensor;
                place_ports[place++] = port;
            }
        }
        if (place == first)
            place_ports[place++] = port;
    }
}

static bool check_inputs(const struct node *node, struct status *status)
{
    for (size_t i = 0; i < node->input_count; i++) {
        const struct tensor *input = node->inputs[i];
        if (input && !tensor_has_source(input))
            return status_fail(
                status, STATUS_GRAPH,
                "tensor '%s' is dangling: it must be a constant, an input of the graph or a "
                "node's output",
                input->name);
        if (input && input->rows && (input->rows_axis || !node->input_ports[i]->variable_rows))
            return status_fail(
                status, STATUS_INPUT_SHAPE,
                "the rows of tensor '%s' depend on the data; input '%s' needs a fixed shape",
                input->name, node->input_ports[i]->role);
    }
    return true;
}

static bool claim_outputs(struct node *node, struct status *status)
{
    for (size_t i = 0; i < node->output_count; i++) {
        struct tensor *output = node->outputs[i];
        if (!output)
            continue;
        if (output->writer)
            return status_fail(status, STATUS_GRAPH,
                               "tensor '%s' is written twice: node '%s' writes it too",
                               output->name, output->writer->name);
        if (tensor_has_source(output))
            return status_fail(status, STATUS_GRAPH, "tensor '%s' is written twice: it is also %s",
                               output->name, output->data ? "a constant" : "an input of the graph");
        output->writer = node;
    }
    return true;
}

static bool check_output(const struct tensor *output, struct shape stated, int64_t max_bytes,
                         struct status *status)
{
    // Any number of rows that a run could give is a sound claim.
    const int axis = output->rows_axis;
    if (output->rows && stated.dims[axis] <= output->shape.dims[axis])
        stated.dims[axis] = output->shape.dims[axis];
    if (output->shape_is_stated && !shape_equal(&stated, &output->shape))
        return status_fail(status, STATUS_OUTPUT_SHAPE,
                           "tensor '%s' is said to have shape %s; the inputs give %s", output->name,
                           shape_text(&stated).text, shape_text(&output->shape).text);
    return tensor_check_size(output, max_bytes, status);
}

static bool infer_outputs(struct node *node, struct status *status)
{
    AUTO_FREE struct shape *stated = calloc(node->output_count + 1, sizeof(*stated));
    if (!stated)
        return status_out_of_memory(status);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            stated[i] = node->outputs[i]->shape;
    if (!node->op->check(node, status))
        return false;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] &&
            !check_output(node->outputs[i], stated[i], node->limits->tensor_bytes, status))
            return false;
    return true;
}

bool node_check(struct node *node, struct status *status)
{
    return (check_inputs(node, status) && infer_outputs(node, status)) ||
           blame_node(node->name, node->op, status);
}

static struct node *bind_node(struct graph *graph, const struct node_spec *spec,
                              struct status *status)
{
    const struct op *op = spec->op;
    size_t inputs = 0, outputs = 0;
    if (!count_places(op->inputs, "input", spec->inputs, &inputs, status) ||
        !count_places(op->outputs, "output", spec->outputs, &outputs, status))
        return NULL;
    struct node *node = graph_alloc_node(graph, inputs, outputs);
    if (!node) {
        status_out_of_memory(status);
        return NULL;
    }
    node->name = spec->name;
    node->op = op;
    node->params = spec->params;
    fill_places(op->inputs, spec->inputs, node->inputs, node->input_ports);
    fill_places(op->outputs, spec->outputs, node->outputs, node->output_ports);
    return node;
}

struct node *graph_insert_node(struct graph *graph, struct node *next, const struct node_spec *spec,
                               struct status *status)
{
    struct node *node = bind_node(graph, spec, status);
    // In this order, a node cannot be the source of its own input.
    if (!node || !check_inputs(node, status) || !claim_outputs(node, status) ||
        !infer_outputs(node, status)) {
        blame_node(spec->name, spec->op, status);
        return NULL;
    }
    node->id = graph->node_ids++;
    graph_link_node(graph, node, next);
    return node;
}

struct node *graph_add_node(struct graph *graph, const struct node_spec *spec,
                            struct status *status)
{
    if ((int64_t)graph->node_ids < graph->limits.nodes)
        return graph_insert_node(graph, NULL, spec, status);
    status_set(status, STATUS_LIMIT,
               "the graph has more than %zu nodes; the limit graph_nodes is %" PRId64,
               graph->node_ids, graph->limits.nodes);
    return NULL;
}

bool graph_finish(const struct graph *graph, struct status *status)
{
    return graph->output_count ||
           status_fail(status, STATUS_GRAPH, "the graph has no outputs; it needs at least one");
}
