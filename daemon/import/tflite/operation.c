#include "daemon/import/tflite/operation.h"

#include <inttypes.h>

void *new_params_of(struct operation *operation, const struct op *op)
{
    const ProtobufCMessageDescriptor *type =
        protobuf_c_message_descriptor_get_field_by_name(&armcld__v1__node__descriptor, op->name)
            ->descriptor;
    void *params = import_alloc(operation->importer, 1, type->sizeof_message);
    protobuf_c_message_init(type, params);
    return params;
}

void *new_params(struct operation *operation)
{
    return new_params_of(operation, operation->translation->op);
}

// A last port that repeats takes all the tensors that are left.
static struct bindings bind(struct importer *importer, const struct port *ports,
                            struct model_tensor *const *tensors, size_t count)
{
    const size_t last = port_count(ports) - 1;
    if (!ports[last].repeats && count > last)
        count = last + 1;
    struct binding *items = import_alloc(importer, count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] =
            (struct binding){ports[i < last ? i : last].role, graph_tensor(importer, tensors[i])};
    return (struct bindings){items, count};
}

static void build(struct operation *operation, const struct op *op, const void *params)
{
    struct importer *importer = operation->importer;
    struct node_spec spec = {.name = operation->name, .op = op, .params = params};
    spec.inputs = bind(importer, op->inputs, operation->inputs, operation->input_count);
    spec.outputs = bind(importer, op->outputs, operation->outputs, operation->output_count);
    if (import_is_building(importer))
        graph_add_node(importer->graph, &spec, &importer->refusal);
}

void add_node(struct operation *operation, const void *params)
{
    build(operation, operation->translation->op, params);
}

void add_step(struct operation *operation, const struct op *op, const void *params,
              struct model_tensor *input, struct model_tensor *output)
{
    struct operation step = *operation;
    step.inputs = &input;
    step.outputs = &output;
    step.input_count = step.output_count = 1;
    build(&step, op, params);
}

bool read_parameter(struct operation *operation, size_t input, size_t most, int64_t *values,
                    size_t *count)
{
    struct importer *importer = operation->importer;
    const struct model_tensor *tensor = operation->inputs[input];
    const char *name = operation->translation->name;
    struct vector data;
    if (tensor->obstacle || (tensor->type != TYPE_INT32 && tensor->type != TYPE_INT64)) {
        import_unsupported(importer, "%s with parameters that are not plain int32 or int64", name);
        return false;
    }
    if (!constant_data(importer, tensor, &data)) {
        import_unsupported(importer, "%s with parameters that are computed at run time", name);
        suggest(importer, REMEDY_FIXED_SIZES);
        return false;
    }
    if (data.count > most) {
        import_unsupported(importer, "%s with more than %d dimensions", name, MAX_RANK);
        return false;
    }
    *count = data.count;
    for (size_t i = 0; i < data.count; i++)
        values[i] = vector_integer(data, i);
    return true;
}

void refuse_batch(struct operation *operation)
{
    import_unsupported(operation->importer,
                       "batch size %" PRId64 ", because %s works along the batch axis",
                       operation->importer->batch, operation->translation->name);
}

void require_batch_untouched(struct operation *operation, int64_t axis)
{
    const struct model_tensor *input = operation->inputs[0];
    if (operation->outputs[0]->is_batched && (axis == 0 || axis == -(int64_t)shape_of(input)->rank))
        refuse_batch(operation);
}
