#include "daemon/graph/ports.h"

#include <stdio.h>
#include <string.h>

#include "daemon/graph/decode.h"
#include "daemon/ops/rules.h"

size_t port_count(const struct port *ports)
{
    size_t count = 0;
    while (count < MAX_PORTS && ports[count].role)
        count++;
    return count;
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

static bool bind_ports(struct graph *graph, const struct port *ports, const char *side,
                       Armcld__V1__Port *const *given, size_t given_count, struct tensor **bound,
                       struct status *status)
{
    const size_t count = port_count(ports);
    for (size_t i = 0; i < given_count; i++) {
        const char *role = given[i]->role ? given[i]->role : "";
        size_t port = 0;
        while (port < count && strcmp(ports[port].role, role) != 0)
            port++;
        if (port == count)
            return refuse_role(ports, side, role, status);
        if (given[i]->tensor >= graph->tensor_count)
            return status_fail(status, STATUS_GRAPH, "%s '%s' is tensor %u; the graph has %zu",
                               side, role, given[i]->tensor, graph->tensor_count);
        struct tensor **slot = &bound[ports[port].repeats ? i : port];
        if (*slot)
            return status_fail(status, STATUS_GRAPH, "%s '%s' is given twice; it takes one tensor",
                               side, role);
        *slot = &graph->tensors[given[i]->tensor];
        if (ports[port].dtypes && !require_dtype(*slot, ports[port].dtypes, status))
            return false;
    }
    for (size_t port = 0; port < count; port++)
        if (!bound[port] && !ports[port].optional)
            return status_fail(status, STATUS_GRAPH, "%s '%s' is missing", side, ports[port].role);
    return true;
}

static const ProtobufCFieldDescriptor *op_field(const Armcld__V1__Node *message)
{
    return protobuf_c_message_descriptor_get_field(message->base.descriptor, message->op_case);
}

const struct op *node_op(const Armcld__V1__Node *message)
{
    return op_field(message) ? op_find(op_field(message)->name) : NULL;
}

const void *node_params(const Armcld__V1__Node *message)
{
    return *(const void *const *)((const char *)message + op_field(message)->offset);
}

bool node_read(struct graph *graph, struct node *node, const Armcld__V1__Node *message,
               struct status *status)
{
    node->op = node_op(message);
    if (!node->op)
        return status_fail(status, STATUS_UNSUPPORTED, "it has no operator that this daemon knows");
    if (!message_is_known(&message->base, status))
        return false;
    node->params = node_params(message);
    node->limits = &graph->limits;

    const struct op *op = node->op;
    node->input_count = op->inputs[0].repeats ? message->n_inputs : port_count(op->inputs);
    node->inputs = pool_alloc(&graph->pool, node->input_count + MAX_PORTS, sizeof(struct tensor *));
    if (!node->inputs)
        return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    return bind_ports(graph, op->inputs, "input", message->inputs, message->n_inputs, node->inputs,
                      status) &&
           bind_ports(graph, op->outputs, "output", message->outputs, message->n_outputs,
                      node->outputs, status);
}

const struct port *node_input_port(const struct node *node, size_t index)
{
    return &node->op->inputs[node->op->inputs[0].repeats ? 0 : index];
}
