#include "daemon/passes/compose.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "daemon/passes/fold.h"

void compose_fail(struct composer *composer, enum status_code code, const char *format, ...)
{
    char text[sizeof(composer->status->message)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    status_set(composer->status, code, "%s", text);
    if (composer->name)
        blame_node(composer->name, NULL, composer->status);
    longjmp(composer->escape, 1);
}

static _Noreturn void escape(struct composer *composer)
{
    const size_t cap = composer->graph->pool.cap;
    if (cap && composer->status->code == STATUS_OUT_OF_MEMORY)
        compose_fail(
            composer, STATUS_LIMIT,
            "the model has too many parts; the limit for reading it is %zu bytes of memory", cap);
    longjmp(composer->escape, 1);
}

static _Noreturn void out_of_memory(struct composer *composer)
{
    status_out_of_memory(composer->status);
    escape(composer);
}

void *compose_alloc(struct composer *composer, size_t count, size_t size)
{
    void *memory = pool_alloc(&composer->graph->pool, count, size);
    if (!memory)
        out_of_memory(composer);
    return memory;
}

void *compose_copy(struct composer *composer, const void *bytes, size_t size)
{
    void *copy = compose_alloc(composer, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void *compose_params(struct composer *composer, const struct op *op)
{
    const ProtobufCMessageDescriptor *type = op_params_type(op);
    void *params = compose_alloc(composer, 1, type->sizeof_message);
    protobuf_c_message_init(type, params);
    return params;
}

void *compose_same_params(struct composer *composer, const struct node *node)
{
    return compose_copy(composer, node->params, op_params_type(node->op)->sizeof_message);
}

int32_t *compose_ints(struct composer *composer, const int64_t *values, size_t count)
{
    int32_t *copy = compose_alloc(composer, count, sizeof(*copy));
    for (size_t i = 0; i < count; i++)
        copy[i] = (int32_t)clamp64(values[i], INT32_MIN, INT32_MAX);
    return copy;
}

struct tensor *compose_constant(struct composer *composer, const struct tensor *encoding,
                                struct shape shape, const void *data)
{
    struct tensor description = tensor_detached(encoding);
    description.name = composer->name;
    description.shape = shape;
    description.data = data;
    struct tensor *tensor = graph_add_tensor(composer->graph, &description, composer->status);
    if (!tensor)
        escape(composer);
    return tensor;
}

struct tensor *compose_tensor(struct composer *composer, const struct tensor *encoding)
{
    return compose_constant(composer, encoding, (struct shape){0}, NULL);
}

static struct bindings bind_in_order(struct composer *composer, const struct port *ports,
                                     struct tensors tensors)
{
    const size_t last = port_count(ports) - 1;
    struct binding *items = compose_alloc(composer, tensors.count, sizeof(*items));
    for (size_t i = 0; i < tensors.count; i++)
        items[i] = (struct binding){ports[i < last ? i : last].role, tensors.items[i]};
    return (struct bindings){items, tensors.count};
}

struct node *compose_node(struct composer *composer, const struct op *op, const void *params,
                          struct tensors inputs, struct tensors outputs)
{
    const struct node_spec spec = {composer->name, op, params ?: compose_params(composer, op),
                                   bind_in_order(composer, op->inputs, inputs),
                                   bind_in_order(composer, op->outputs, outputs)};
    struct node *node = graph_insert_node(composer->graph, composer->next, &spec, composer->status);
    if (!node)
        escape(composer);
    if (!fold_node(composer->graph, node))
        out_of_memory(composer);
    return node;
}

struct tensor *compose(struct composer *composer, const struct op *op, const void *params,
                       const struct tensor *encoding, struct tensors inputs)
{
    struct tensor *output = compose_tensor(composer, encoding ?: inputs.items[0]);
    compose_node(composer, op, params, inputs, TENSORS(output));
    return output;
}

bool same_encoding(const struct tensor *a, const struct tensor *b)
{
    return a->dtype == b->dtype && a->zero_point == b->zero_point &&
           a->scale_count == b->scale_count &&
           (a->scale_count > 1 ? a->scales == b->scales && a->axis == b->axis
                               : tensor_scale(a, 0) == tensor_scale(b, 0));
}

static struct tensor *read_anew(struct composer *composer, struct tensor *input, struct shape shape,
                                const struct tensor *encoding)
{
    if (written_by(input, &op_reshape))
        input = input->writer->inputs[0];
    if (shape_equal(&shape, &input->shape) && same_encoding(input, encoding))
        return input;
    Armcld__V1__ReshapeParams *params = compose_params(composer, &op_reshape);
    params->n_shape = (size_t)shape.rank;
    params->shape = compose_copy(composer, shape.dims, sizeof(shape.dims));
    return compose(composer, &op_reshape, params, encoding, TENSORS(input));
}

struct tensor *compose_reshape(struct composer *composer, struct tensor *input, struct shape shape)
{
    return shape_equal(&shape, &input->shape) ? input : read_anew(composer, input, shape, input);
}

struct tensor *compose_relabel(struct composer *composer, struct tensor *input,
                               const struct tensor *encoding)
{
    return same_encoding(input, encoding) ? input
                                          : read_anew(composer, input, input->shape, encoding);
}

struct permutation permutation_of(const struct node *transpose)
{
    const Armcld__V1__TransposeParams *params = transpose->params;
    const int rank = transpose->inputs[0]->shape.rank;
    struct permutation order = {0};
    for (int axis = 0; axis < rank; axis++)
        order.axes[axis] = (params->permutation[axis] + rank) % rank;
    return order;
}

struct permutation permutation_inverse(struct permutation order, int rank)
{
    struct permutation inverse = {0};
    for (int axis = 0; axis < rank; axis++)
        inverse.axes[order.axes[axis]] = axis;
    return inverse;
}

struct tensor *compose_transpose(struct composer *composer, struct tensor *input,
                                 struct permutation order)
{
    const int rank = input->shape.rank;
    if (written_by(input, &op_transpose)) {
        const struct permutation earlier = permutation_of(input->writer);
        for (int axis = 0; axis < rank; axis++)
            order.axes[axis] = earlier.axes[order.axes[axis]];
        input = input->writer->inputs[0];
    }
    bool moves = false;
    for (int axis = 0; axis < rank; axis++)
        moves |= order.axes[axis] != axis;
    if (!moves)
        return input;
    Armcld__V1__TransposeParams *params = compose_params(composer, &op_transpose);
    params->n_permutation = (size_t)rank;
    params->permutation = compose_copy(composer, order.axes, sizeof(order.axes));
    return compose(composer, &op_transpose, params, NULL, TENSORS(input));
}
