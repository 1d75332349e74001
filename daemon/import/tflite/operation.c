#include "daemon/import/tflite/operation.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/passes/fold.h"

void *new_params_of(struct operation *operation, const struct op *op)
{
    const ProtobufCMessageDescriptor *type = op_params_type(op);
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
    struct node_spec spec = {
        .name = operation->name, .op = op, .params = params ?: new_params_of(operation, op)};
    spec.inputs = bind(importer, op->inputs, operation->inputs, operation->input_count);
    spec.outputs = bind(importer, op->outputs, operation->outputs, operation->output_count);
    if (!import_is_building(importer))
        return;
    const struct node *node = graph_add_node(importer->graph, &spec, &importer->refusal);
    if (node && !fold_node(importer->graph, node))
        import_out_of_memory(importer);
}

void add_node(struct operation *operation, const void *params)
{
    build(operation, operation->translation->op, params);
}

struct model_tensor *add_step_on(struct operation *operation, const struct op *op,
                                 const void *params, struct model_tensor **inputs, size_t count,
                                 struct model_tensor *output)
{
    struct operation step = *operation;
    step.inputs = inputs;
    step.input_count = count;
    step.outputs = &output;
    step.output_count = 1;
    build(&step, op, params);
    return output;
}

struct model_tensor *add_step(struct operation *operation, const struct op *op, const void *params,
                              struct model_tensor *input, struct model_tensor *output)
{
    return add_step_on(operation, op, params, &input, 1, output);
}

struct model_tensor *typed_like(struct operation *operation, const struct model_tensor *model,
                                enum element_type type, enum dtype dtype)
{
    struct model_tensor *tensor = like(operation, model);
    tensor->type = type;
    tensor->description = (struct tensor){
        .name = model->description.name, .dtype = dtype, .shape = *shape_of(model), .axis = -1};
    return tensor;
}

struct model_tensor *add_reshape(struct operation *operation, struct model_tensor *input,
                                 struct model_tensor *output, struct shape shape)
{
    Armcld__V1__ReshapeParams *params = new_params_of(operation, &op_reshape);
    params->n_shape = (size_t)shape.rank;
    params->shape = copy_int64(operation->importer, shape.dims, params->n_shape);
    return add_step(operation, &op_reshape, params, input, output);
}

struct model_tensor *reshaped(struct operation *operation, struct model_tensor *input,
                              struct shape shape)
{
    return add_reshape(operation, input, like(operation, input), shape);
}

static bool needs_relabelling(const struct model_tensor *source, const struct model_tensor *output)
{
    const struct tensor *from = &source->description, *to = &output->description;
    if (source->type != output->type || from->scale_count > 1 || to->scale_count > 1)
        return false;
    return from->scale_count != to->scale_count || from->zero_point != to->zero_point ||
           (to->scale_count && from->scales[0] != to->scales[0]);
}

void adopt_output_encoding(struct operation *operation, size_t inputs)
{
    for (size_t i = 0; i < inputs; i++) {
        struct model_tensor *source = operation->inputs[i];
        if (source && needs_relabelling(source, operation->outputs[0]))
            operation->inputs[i] =
                add_reshape(operation, source,
                            intermediate_tensor(operation->importer, source, operation->outputs[0]),
                            *shape_of(source));
    }
}

struct model_tensor *make_constant(struct operation *operation, struct model_tensor *tensor,
                                   struct shape shape, const void *data)
{
    if (tensor->built || tensor->description.data) {
        refuse_operation(operation, STATUS_GRAPH, "tensor '%s' is written twice",
                         tensor->description.name);
    } else {
        tensor->description.shape = shape;
        tensor->description.data = data;
    }
    return tensor;
}

bool refuse_operation(struct operation *operation, enum status_code code, const char *format, ...)
{
    char text[sizeof(operation->importer->refusal.message)];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    if (import_is_building(operation->importer))
        status_set(&operation->importer->refusal, code, "node '%s': %s", operation->name, text);
    return false;
}

bool require_type(struct operation *operation, const struct model_tensor *tensor, unsigned types)
{
    if (types >> tensor->type & 1)
        return true;
    if (tensor->type == TYPE_INT16)
        suggest(operation->importer, REMEDY_EIGHT_BITS);
    import_unsupported(operation->importer, "%s with %s tensors", operation->translation->name,
                       element_type_name(tensor->type));
    return false;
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
