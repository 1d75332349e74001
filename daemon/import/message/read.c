#include "daemon/import/message/read.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/graph/builder.h"
#include "daemon/import/message/implied.h"

_Static_assert((int)DTYPE_BOOL == (int)ARMCLD__V1__DTYPE__DTYPE_BOOL, "dtypes match the wire");

// A node that has been read. A message may list its nodes in any order.
struct pending {
    struct node_spec spec;
    enum { UNSEEN, OPEN, ADDED } state;
    size_t next_input;
    struct pending *reader; // the node to go back to
};

struct reading {
    struct graph *graph;
    const Armcld__V1__Graph *message;
    struct status *status;
    struct pool pool;
    struct tensor **tensors;
    struct pending *nodes;
    struct pending **writers; // by tensor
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

static bool read_shape(struct tensor *tensor, const Armcld__V1__Shape *shape, struct status *status)
{
    if (shape->n_dims > MAX_RANK)
        return status_fail(status, STATUS_RANK, "its rank is %zu; the most is %d", shape->n_dims,
                           MAX_RANK);
    tensor->shape.rank = (int)shape->n_dims;
    for (size_t axis = 0; axis < shape->n_dims; axis++) {
        tensor->shape.dims[axis] = shape->dims[axis];
        if (shape->dims[axis] < 0)
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "dimension %zu is %" PRId64 "; it must not be negative", axis,
                               shape->dims[axis]);
    }
    return true;
}

static bool read_data(struct tensor *tensor, const Armcld__V1__Tensor *message,
                      struct status *status)
{
    if (!message->shape)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "it has data but no shape; a constant needs both");
    if ((int64_t)message->data.len != tensor_bytes(tensor))
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "it has %zu bytes of data; %s %s needs %" PRId64, message->data.len,
                           dtype_info(tensor->dtype)->name, shape_text(&tensor->shape).text,
                           tensor_bytes(tensor));
    tensor->data = message->data.len ? (const void *)message->data.data : "";
    return true;
}

static bool describe_tensor(struct tensor *tensor, const Armcld__V1__Tensor *message,
                            struct status *status)
{
    if (!message_is_known(&message->base, status))
        return false;
    if (message->dtype == ARMCLD__V1__DTYPE__DTYPE_UNSPECIFIED)
        return status_fail(status, STATUS_DTYPE, "it has no dtype; every tensor needs one");
    tensor->dtype = (enum dtype)message->dtype;
    tensor->scales = message->scale;
    tensor->scale_count = message->n_scale;
    tensor->zero_point = message->zero_point;
    tensor->axis = message->has_axis ? message->axis : -1;
    tensor->shape_is_stated = message->shape;
    return (!message->shape || read_shape(tensor, message->shape, status)) &&
           (!message->has_data || read_data(tensor, message, status));
}

static bool read_tensors(struct reading *reading)
{
    for (size_t i = 0; i < reading->message->n_tensors; i++) {
        const Armcld__V1__Tensor *message = reading->message->tensors[i];
        struct tensor description = {.name = name_of(&reading->graph->pool, message->name, i)};
        if (!description.name)
            return status_out_of_memory(reading->status);
        if (!describe_tensor(&description, message, reading->status)) {
            status_prefix(reading->status, "tensor '%s': ", description.name);
            return false;
        }
        if (!(reading->tensors[i] =
                  graph_add_tensor(reading->graph, &description, reading->status)))
            return false;
    }
    return true;
}

static bool read_list(struct reading *reading, const char *side, const uint32_t *indices,
                      size_t count, bool (*add)(struct graph *, struct tensor *, struct status *))
{
    if (count > MAX_GRAPH_PORTS)
        return status_fail(reading->status, STATUS_LIMIT, "the graph has %zu %ss; the limit is %d",
                           count, side, MAX_GRAPH_PORTS);
    for (size_t i = 0; i < count; i++) {
        if (indices[i] >= reading->message->n_tensors)
            return status_fail(reading->status, STATUS_GRAPH,
                               "%s %zu is tensor %u; the graph has %zu", side, i, indices[i],
                               reading->message->n_tensors);
        if (!add(reading->graph, reading->tensors[indices[i]], reading->status))
            return false;
    }
    return true;
}

static bool read_ports(struct reading *reading, const char *side, Armcld__V1__Port *const *ports,
                       size_t count, struct bindings *bindings)
{
    struct binding *items = pool_alloc(&reading->pool, count, sizeof(*items));
    if (!items)
        return status_out_of_memory(reading->status);
    for (size_t i = 0; i < count; i++) {
        const char *role = ports[i]->role ?: "";
        if (ports[i]->tensor >= reading->message->n_tensors)
            return status_fail(reading->status, STATUS_GRAPH,
                               "%s '%.64s' is tensor %u; the graph has %zu", side, role,
                               ports[i]->tensor, reading->message->n_tensors);
        items[i] = (struct binding){role, reading->tensors[ports[i]->tensor]};
    }
    *bindings = (struct bindings){items, count};
    return true;
}

static bool read_node(struct reading *reading, const Armcld__V1__Node *message,
                      struct node_spec *spec)
{
    if (!(spec->op = node_op(message)))
        return status_fail(reading->status, STATUS_UNSUPPORTED,
                           "it has no operator that this daemon knows");
    spec->params = node_params(message);
    return message_is_known(&message->base, reading->status) &&
           read_ports(reading, "input", message->inputs, message->n_inputs, &spec->inputs) &&
           read_ports(reading, "output", message->outputs, message->n_outputs, &spec->outputs);
}

static bool read_nodes(struct reading *reading)
{
    for (size_t i = 0; i < reading->message->n_nodes; i++) {
        const Armcld__V1__Node *message = reading->message->nodes[i];
        struct node_spec *spec = &reading->nodes[i].spec;
        if (!(spec->name = name_of(&reading->graph->pool, message->name, i)))
            return status_out_of_memory(reading->status);
        if (!read_node(reading, message, spec))
            return blame_node(spec->name, spec->op, reading->status);
        for (size_t port = 0; port < message->n_outputs; port++)
            if (!reading->writers[message->outputs[port]->tensor])
                reading->writers[message->outputs[port]->tensor] = &reading->nodes[i];
    }
    return true;
}

// Depth first without recursion. Nodes that were given in a workable order keep it.
static bool add_with_writers(struct reading *reading, struct pending *node)
{
    while (node) {
        node->state = OPEN;
        if (node->next_input == node->spec.inputs.count) {
            if (!graph_add_node(reading->graph, &node->spec, reading->status))
                return false;
            node->state = ADDED;
            node = node->reader;
            continue;
        }
        const struct tensor *input = node->spec.inputs.items[node->next_input++].tensor;
        struct pending *writer = tensor_has_source(input) ? NULL : reading->writers[input->id];
        if (writer && writer->state == OPEN) {
            status_set(reading->status, STATUS_GRAPH,
                       "it is in a cycle, through tensor '%s' from node '%s'", input->name,
                       writer->spec.name);
            return blame_node(node->spec.name, node->spec.op, reading->status);
        }
        if (writer) {
            writer->reader = node;
            node = writer;
        }
    }
    return true;
}

static bool add_nodes(struct reading *reading)
{
    for (size_t i = 0; i < reading->message->n_nodes; i++)
        if (reading->nodes[i].state == UNSEEN && !add_with_writers(reading, &reading->nodes[i]))
            return false;
    return true;
}

static bool read_parts(struct reading *reading)
{
    const Armcld__V1__Graph *message = reading->message;
    reading->tensors = pool_alloc(&reading->pool, message->n_tensors, sizeof(struct tensor *));
    reading->writers = pool_alloc(&reading->pool, message->n_tensors, sizeof(struct pending *));
    reading->nodes = pool_alloc(&reading->pool, message->n_nodes, sizeof(struct pending));
    if (!reading->tensors || !reading->writers || !reading->nodes)
        return status_out_of_memory(reading->status);
    return read_tensors(reading) &&
           read_list(reading, "input", message->inputs, message->n_inputs, graph_add_input) &&
           read_nodes(reading) && add_nodes(reading) &&
           read_list(reading, "output", message->outputs, message->n_outputs, graph_add_output) &&
           graph_finish(reading->graph, reading->status);
}

bool graph_read_message(struct graph *graph, Armcld__V1__Graph *message, struct status *status)
{
    if (!graph_imply_outputs(&graph->pool, message))
        return status_out_of_memory(status);
    struct reading reading = {.graph = graph, .message = message, .status = status};
    const bool is_read = read_parts(&reading);
    pool_free(&reading.pool);
    return is_read;
}

struct graph *graph_read(const void *bytes, size_t size, const struct graph_limits *limits,
                         struct status *status)
{
    struct graph *graph = graph_new(limits, status);
    Armcld__V1__Graph *message =
        graph ? graph_decode(&graph->message, bytes, size, limits, status) : NULL;
    if (message && graph_read_message(graph, message, status))
        return graph;
    graph_free(graph);
    return NULL;
}
