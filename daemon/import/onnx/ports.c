#include "daemon/import/onnx/ports.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/import/input_shapes.h"
#include "daemon/import/onnx/constants.h"
#include "daemon/import/onnx/scope.h"
#include "daemon/import/onnx/steps.h"

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *info)
{
    return info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
               ? info->type->tensor_type
               : NULL;
}

static const Onnx__TensorShapeProto *stated_shape(const Onnx__ValueInfoProto *info)
{
    return tensor_type(info) ? tensor_type(info)->shape : NULL;
}

// NULL for a size that has no name of its own.
static const char *size_name(const Onnx__ValueInfoProto *info, int axis)
{
    const Onnx__TensorShapeProto__Dimension *size = stated_shape(info)->dim[axis];
    const char *name = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM
                           ? size->dim_param
                           : "";
    return *name && strcmp(name, "?") != 0 && strcmp(name, "-1") != 0 && strcmp(name, "None") != 0
               ? name
               : NULL;
}

struct tensor *onnx_stated_port(struct onnx_node *node, const Onnx__ValueInfoProto *info)
{
    const Onnx__TensorShapeProto *shape = stated_shape(info);
    struct tensor *port = onnx_alloc(node, 1, sizeof(*port));
    port->name = onnx_text(&node->composer, info->name);
    port->dtype = tensor_type(info) ? onnx_stored_dtype(tensor_type(info)->elem_type) : 0;
    port->shape.rank = shape ? (int)min64((int64_t)shape->n_dim, MAX_RANK) : 0;
    for (int axis = 0; axis < port->shape.rank; axis++) {
        const Onnx__TensorShapeProto__Dimension *size = shape->dim[axis];
        const bool is_fixed =
            size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
            size->dim_value >= 0;
        port->shape.dims[axis] = is_fixed ? size->dim_value : 1;
        port->open_axes |= (unsigned)!is_fixed << axis;
    }
    return port;
}

struct tensors onnx_stated_inputs(struct onnx_node *node, const Onnx__ValueInfoProto ***infos)
{
    const Onnx__GraphProto *graph = node->scope->graph;
    struct tensor **ports = onnx_alloc(node, (int64_t)graph->n_input, sizeof(struct tensor *));
    *infos = onnx_alloc(node, (int64_t)graph->n_input, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < graph->n_input; i++) {
        if (scope_find(node->scope, graph->input[i]->name))
            continue;
        if (count == MAX_GRAPH_PORTS)
            compose_fail(&node->composer, STATUS_LIMIT,
                         "the model has more than %d inputs, which is the limit", MAX_GRAPH_PORTS);
        (*infos)[count] = graph->input[i];
        ports[count++] = onnx_stated_port(node, graph->input[i]);
    }
    return (struct tensors){ports, count};
}

struct input_list {
    struct onnx_node *node;
    struct tensors ports; // those whose shapes were given are marked as stated
    const Onnx__ValueInfoProto **infos;
};

// From an input whose shape was given, and which has a size of that name. Else 0.
static int64_t size_by_name(const struct input_list *list, const char *name)
{
    for (size_t i = 0; name && i < list->ports.count; i++) {
        const struct tensor *port = list->ports.items[i];
        for (int axis = 0;
             port->shape_is_stated && stated_shape(list->infos[i]) && axis < port->shape.rank;
             axis++)
            if (size_name(list->infos[i], axis) &&
                !strncmp(size_name(list->infos[i], axis), name, 256))
                return port->shape.dims[axis];
    }
    return 0;
}

static void settle_sizes(const struct input_list *list, size_t index,
                         const struct import_options *options)
{
    struct composer *composer = &list->node->composer;
    struct tensor *port = list->ports.items[index];
    char missing[MAX_RANK * 80] = "";
    for (int axis = 0; !port->shape_is_stated && axis < port->shape.rank; axis++) {
        if (!(port->open_axes >> axis & 1))
            continue;
        const char *name = size_name(list->infos[index], axis);
        const int64_t batch = axis ? 0 : options->batch_size ?: options->open_batch_is_one;
        const size_t length = strlen(missing);
        if ((port->shape.dims[axis] = size_by_name(list, name) ?: batch))
            continue;
        snprintf(missing + length, sizeof(missing) - length, "%saxis %d%s%.48s%s",
                 length ? ", " : "", axis, name ? " ('" : "", onnx_text(composer, name),
                 name ? "')" : "");
    }
    if (*missing)
        compose_fail(composer, STATUS_INPUT_SHAPE,
                     "input '%s' has open sizes: %s. Give its shape with the load option "
                     "input_shapes, or --input-shape",
                     port->name, missing);
    if (!stated_shape(list->infos[index]) && !port->shape_is_stated)
        compose_fail(composer, STATUS_INPUT_SHAPE,
                     "the model states no shape for input '%s'. Give one with the load option "
                     "input_shapes, or --input-shape",
                     port->name);
}

// An export with a fixed batch holds that size in its constants too.
static void check_batch(const struct input_list *list, uint32_t batch_size)
{
    if (!batch_size)
        return;
    for (size_t i = 0; i < list->ports.count; i++) {
        struct tensor *port = list->ports.items[i];
        if (port->shape.rank && (port->open_axes & 1))
            port->shape.dims[0] = batch_size;
    }
    const struct tensor *first = list->ports.count ? list->ports.items[0] : NULL;
    if (first && (first->shape.rank ? first->shape.dims[0] : 1) != batch_size)
        compose_fail(&list->node->composer, STATUS_PARAM,
                     "batch size %" PRIu32 " cannot be set: input '%s' has the fixed shape %s. "
                     "Export the model with an open batch axis",
                     batch_size, first->name, shape_text(&first->shape).text);
}

// False, and noted, if no graph can have it.
static bool check_type(struct onnx_node *node, const Onnx__ValueInfoProto *info, const char *side)
{
    const Onnx__TypeProto__Tensor *type = tensor_type(info);
    if (!type)
        onnx_note_obstacle(node, "%s that are not tensors", side);
    else if (!onnx_stored_dtype(type->elem_type))
        onnx_note_obstacle(node, "%s of type %s", side, onnx_type_name(type->elem_type));
    else if (type->shape && type->shape->n_dim > MAX_RANK)
        onnx_note_obstacle(node, "%s with more than %d axes", side, MAX_RANK);
    else
        return true;
    return false;
}

static void require(struct onnx_node *node, bool succeeded)
{
    if (!succeeded)
        longjmp(node->composer.escape, 1);
}

static void add_input(const struct input_list *list, size_t index,
                      const struct import_options *options)
{
    struct onnx_node *node = list->node;
    struct composer *composer = &node->composer;
    struct tensor *port = list->ports.items[index];
    struct name *name = scope_add(node, node->scope, list->infos[index]->name);
    composer->name = port->name;
    name->state = check_type(node, list->infos[index], "inputs") ? NAME_READY : NAME_LOST;
    composer->name = NULL;
    if (name->state == NAME_LOST)
        return;
    settle_sizes(list, index, options);
    struct tensor description = *port;
    description.shape_is_stated = true;
    struct tensor *input = graph_add_tensor(composer->graph, &description, composer->status);
    require(node, input && graph_add_input(composer->graph, input, composer->status));
    input->open_axes = port->open_axes;
    composer->name = port->name;
    name->value =
        input->dtype == DTYPE_F16 ? value_cast(node, value_of(input), DTYPE_F32) : value_of(input);
    composer->name = NULL;
}

void onnx_add_inputs(struct onnx_node *node, const struct import_options *options)
{
    struct input_list list = {node, .infos = NULL};
    list.ports = onnx_stated_inputs(node, &list.infos);
    for (size_t i = 0; i < list.ports.count; i++)
        if (!stated_shape(list.infos[i]))
            list.ports.items[i]->open_axes = ANY_SHAPE;
    require(node,
            set_input_shapes(list.ports.items, list.ports.count, options, node->composer.status));
    check_batch(&list, options->batch_size);
    for (size_t i = 0; i < list.ports.count; i++)
        add_input(&list, i, options);
}

// Each is written by a node of its own, which passes leave alone.
static void add_output(struct onnx_node *node, const Onnx__ValueInfoProto *info, struct value value)
{
    struct composer *composer = &node->composer;
    if (tensor_type(info) && onnx_stored_dtype(tensor_type(info)->elem_type) == DTYPE_F16)
        value = value_cast(node, value, DTYPE_F16);
    struct tensor *output;
    if (value.length && tensor_elements(value.tensor)) {
        Armcld__V1__FirstRowsParams *params = onnx_params(node, &op_first_rows);
        SET(*params, axis, value.axis);
        output = compose(composer, &op_first_rows, params, NULL,
                         TENSORS(value.tensor, length_count(node, value.length)));
    } else {
        Armcld__V1__ReshapeParams *params = onnx_params(node, &op_reshape);
        params->n_shape = (size_t)value_rank(value);
        params->shape = value.tensor->shape.dims;
        output = compose(composer, &op_reshape, params, NULL, TENSORS(value.tensor));
    }
    require(node, graph_add_output(composer->graph, output, composer->status));
}

void onnx_add_outputs(struct onnx_node *node)
{
    const Onnx__GraphProto *graph = node->scope->graph;
    for (size_t i = 0; i < graph->n_output && !node->import->failure.code; i++) {
        const Onnx__ValueInfoProto *info = graph->output[i];
        const bool is_typed = info->type && (!tensor_type(info) || tensor_type(info)->elem_type);
        struct value value;
        node->composer.name = onnx_text(&node->composer, info->name);
        if ((!is_typed || check_type(node, info, "outputs")) &&
            scope_read(node, node->scope, info->name, &value))
            add_output(node, info, value);
    }
    node->composer.name = NULL;
}
