#include "daemon/import/message/write.h"

#include <inttypes.h>

#include "proto/fields.h"

void tensor_describe(const struct tensor *tensor, Armcld__V1__Tensor *message)
{
    armcld__v1__tensor__init(message);
    message->name = (char *)tensor->name;
    SET(*message, dtype, (Armcld__V1__Dtype)tensor->dtype);
    message->scale = (float *)tensor->scales;
    message->n_scale = tensor->scale_count;
    if (tensor->scale_count > 0 || tensor->zero_point != 0)
        SET(*message, zero_point, tensor->zero_point);
    if (tensor->scale_count > 1 || tensor->dtype == DTYPE_QSYMM8_PER_CHANNEL)
        SET(*message, axis, tensor->axis);
}

static Armcld__V1__Tensor *write_tensor(struct pool *pool, const struct tensor *tensor)
{
    Armcld__V1__Tensor *message = pool_alloc(pool, 1, sizeof(*message));
    Armcld__V1__Shape *shape = pool_alloc(pool, 1, sizeof(*shape));
    if (!message || !shape)
        return NULL;
    tensor_describe(tensor, message);
    armcld__v1__shape__init(shape);
    shape->dims = (int64_t *)tensor->shape.dims;
    shape->n_dims = (size_t)tensor->shape.rank;
    if (tensor->data || tensor->is_input)
        message->shape = shape;
    if (tensor->data)
        SET(*message, data,
            ((ProtobufCBinaryData){(size_t)tensor_bytes(tensor), (uint8_t *)tensor->data}));
    return message;
}

static Armcld__V1__Port **write_ports(struct pool *pool, struct tensor *const *tensors,
                                      const struct port *const *ports, size_t places, size_t *count)
{
    Armcld__V1__Port *messages = pool_alloc(pool, places, sizeof(*messages));
    Armcld__V1__Port **list =
        messages ? pool_alloc(pool, places, sizeof(Armcld__V1__Port *)) : NULL;
    for (size_t i = 0; list && i < places; i++) {
        if (!tensors[i])
            continue;
        armcld__v1__port__init(&messages[i]);
        messages[i].role = (char *)ports[i]->role;
        SET(messages[i], tensor, (uint32_t)tensors[i]->id);
        list[(*count)++] = &messages[i];
    }
    return list;
}

static Armcld__V1__Node *write_node(struct pool *pool, const struct node *node)
{
    Armcld__V1__Node *message = pool_alloc(pool, 1, sizeof(*message));
    if (!message)
        return NULL;
    armcld__v1__node__init(message);
    message->name = (char *)node->name;
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
        &armcld__v1__node__descriptor, node->op->name);
    message->op_case = field->id;
    *(const void **)((char *)message + field->offset) = node->params;
    message->inputs =
        write_ports(pool, node->inputs, node->input_ports, node->input_count, &message->n_inputs);
    message->outputs = write_ports(pool, node->outputs, node->output_ports, node->output_count,
                                   &message->n_outputs);
    return message->inputs && message->outputs ? message : NULL;
}

static uint32_t *write_ids(struct pool *pool, struct tensor *const *tensors, size_t count)
{
    uint32_t *ids = pool_alloc(pool, count, sizeof(*ids));
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = (uint32_t)tensors[i]->id;
    return ids;
}

static bool write_parts(struct pool *pool, const struct graph *graph, Armcld__V1__Graph *message)
{
    message->tensors = pool_alloc(pool, graph->tensor_ids, sizeof(Armcld__V1__Tensor *));
    message->nodes = pool_alloc(pool, graph->node_ids, sizeof(Armcld__V1__Node *));
    message->inputs = write_ids(pool, graph->inputs, message->n_inputs = graph->input_count);
    message->outputs = write_ids(pool, graph->outputs, message->n_outputs = graph->output_count);
    if (!message->tensors || !message->nodes || !message->inputs || !message->outputs)
        return false;
    const struct tensor *tensor;
    TAILQ_FOREACH (tensor, &graph->tensors, link)
        if (!(message->tensors[message->n_tensors++] = write_tensor(pool, tensor)))
            return false;
    FOR_EACH_NODE (node, graph)
        if (!(message->nodes[message->n_nodes++] = write_node(pool, node)))
            return false;
    return true;
}

uint8_t *graph_write(const struct graph *graph, size_t max_size, size_t *size,
                     struct status *status)
{
    CLEANUP(pool_free) struct pool pool = {0};
    Armcld__V1__Graph message = ARMCLD__V1__GRAPH__INIT;
    if (!write_parts(&pool, graph, &message)) {
        status_out_of_memory(status);
        return NULL;
    }
    // A model's tensors may share their data, and their sum could wrap a 32-bit size_t.
    uint64_t constants = 0;
    for (size_t i = 0; i < message.n_tensors; i++)
        constants += message.tensors[i]->data.len;
    const uint64_t needed =
        constants > max_size ? constants : armcld__v1__graph__get_packed_size(&message);
    uint8_t *bytes = needed <= max_size ? malloc(needed + 1) : NULL;
    if (bytes)
        *size = armcld__v1__graph__pack(&message, bytes);
    else if (needed > max_size)
        status_set(status, STATUS_LIMIT,
                   "the model makes a graph of %" PRIu64 " bytes; the limit graph_bytes is %zu",
                   needed, max_size);
    else
        status_set(status, STATUS_OUT_OF_MEMORY, "no memory for a graph of %" PRIu64 " bytes",
                   needed);
    return bytes;
}
