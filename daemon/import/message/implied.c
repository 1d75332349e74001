#include "daemon/import/message/implied.h"

#include <string.h>

static const Armcld__V1__Tensor *input_named(const Armcld__V1__Graph *graph, const char *role)
{
    const Armcld__V1__Node *node = graph->nodes[0];
    for (size_t i = 0; i < node->n_inputs; i++)
        if (node->inputs[i]->role && !strcmp(node->inputs[i]->role, role) &&
            node->inputs[i]->tensor < graph->n_tensors)
            return graph->tensors[node->inputs[i]->tensor];
    return NULL;
}

// The input with the same role, or else the first for the first output and the last for the others.
static Armcld__V1__Tensor implied_tensor(const Armcld__V1__Graph *graph, const struct op *op,
                                         size_t index)
{
    const struct port *port = &op->outputs[index];
    Armcld__V1__Tensor tensor = ARMCLD__V1__TENSOR__INIT;
    const Armcld__V1__Tensor *model = input_named(graph, port->role);
    if (!model)
        model = input_named(graph, op->inputs[index ? port_count(op->inputs) - 1 : 0].role);
    tensor.name = (char *)port->role;
    tensor.dtype = ARMCLD__V1__DTYPE__DTYPE_F32;
    if (__builtin_popcount(port->dtypes) == 1) {
        tensor.dtype = __builtin_ctz(port->dtypes);
    } else if (model && model->dtype > ARMCLD__V1__DTYPE__DTYPE_F16 && op->gives_sums &&
               op->gives_sums(node_params(graph->nodes[0]))) {
        tensor.dtype = ARMCLD__V1__DTYPE__DTYPE_S32;
    } else if (model) {
        tensor.dtype = model->dtype;
        tensor.n_scale = model->n_scale;
        tensor.scale = model->scale;
        tensor.zero_point = model->zero_point;
    }
    return tensor;
}

bool graph_imply_outputs(struct pool *pool, Armcld__V1__Graph *graph)
{
    if (graph->n_nodes != 1 || graph->n_outputs || graph->nodes[0]->n_outputs)
        return true;
    Armcld__V1__Node *node = graph->nodes[0];
    const struct op *op = node_op(node);
    if (!op)
        return true;

    struct {
        Armcld__V1__Tensor tensors[MAX_PORTS];
        Armcld__V1__Port ports[MAX_PORTS], *port_list[MAX_PORTS];
        uint32_t indices[MAX_PORTS];
    } *added = pool_alloc(pool, 1, sizeof(*added));
    Armcld__V1__Tensor **tensors =
        pool_alloc(pool, graph->n_tensors + MAX_PORTS, sizeof(Armcld__V1__Tensor *));
    if (!added || !tensors)
        return false;
    for (size_t i = 0; i < graph->n_tensors; i++)
        tensors[i] = graph->tensors[i];

    size_t count = port_count(op->outputs);
    for (size_t i = 0; i < count; i++) {
        added->tensors[i] = implied_tensor(graph, op, i);
        added->indices[i] = (uint32_t)(graph->n_tensors + i);
        tensors[added->indices[i]] = &added->tensors[i];
        armcld__v1__port__init(&added->ports[i]);
        added->ports[i].role = (char *)op->outputs[i].role;
        added->ports[i].tensor = added->indices[i];
        added->port_list[i] = &added->ports[i];
    }
    graph->tensors = tensors;
    graph->n_tensors += count;
    graph->outputs = added->indices;
    node->outputs = added->port_list;
    graph->n_outputs = node->n_outputs = count;
    return true;
}
