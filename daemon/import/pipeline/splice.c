#include "daemon/import/pipeline/splice.h"

struct tensor *with_all_rows(struct composer *composer, struct tensor *tensor,
                             struct tensor **count)
{
    struct tensor *output = compose_tensor(composer, tensor);
    struct tensor *rows = compose_tensor(composer, PLAIN(DTYPE_S32));
    compose_node(composer, &op_all_rows, NULL, TENSORS(tensor), TENSORS(output, rows));
    if (count)
        *count = rows;
    return output;
}

// Checks the node on these inputs, and changes nothing.
static bool takes_inputs(struct composer *composer, const struct node *node, struct tensor **inputs)
{
    struct node trial = *node;
    struct tensor *outputs = compose_alloc(composer, node->output_count, sizeof(*outputs));
    trial.inputs = inputs;
    trial.outputs = compose_alloc(composer, node->output_count, sizeof(struct tensor *));
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]) {
            outputs[i] = tensor_detached(node->outputs[i]);
            trial.outputs[i] = &outputs[i];
        }
    }
    struct status ignored;
    return node_check(&trial, &ignored);
}

static struct bindings bind_places(struct composer *composer, const struct port *const *ports,
                                   struct tensor *const *tensors, size_t count)
{
    struct binding *items = compose_alloc(composer, count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = (struct binding){ports[i]->role, tensors[i]};
    return (struct bindings){items, count};
}

static struct tensor **copies_of(struct composer *composer, struct tensor *const *copies,
                                 struct tensor *const *tensors, size_t count)
{
    struct tensor **list = compose_alloc(composer, count, sizeof(struct tensor *));
    for (size_t i = 0; i < count; i++)
        list[i] = tensors[i] ? copies[tensors[i]->id] : NULL;
    return list;
}

// A reshape of one item, for `batch` of them.
static const void *widen_params(struct composer *composer, const struct node *node, int64_t batch)
{
    struct shape shape = node->outputs[0]->shape;
    if (node->op != &op_reshape || !shape.rank || shape.dims[0] != 1)
        return node->params;
    Armcld__V1__ReshapeParams *params = compose_same_params(composer, node);
    shape.dims[0] = batch;
    params->shape = compose_copy(composer, shape.dims, sizeof(shape.dims));
    return params;
}

// An operator passes variable rows on only if it treats each for itself.
static void require_widened(struct composer *composer, const struct node *node,
                            struct tensor *const *outputs, int64_t batch)
{
    for (size_t i = 0; i < node->output_count; i++) {
        if (!outputs[i])
            continue;
        struct shape wanted = node->outputs[i]->shape;
        const bool is_one_item = wanted.rank && wanted.dims[0] == 1;
        wanted.dims[0] = batch;
        if (!is_one_item || !outputs[i]->rows || !shape_equal(&wanted, &outputs[i]->shape))
            compose_fail(
                composer, STATUS_INPUT_SHAPE,
                "the model's batch is fixed at 1, and its node '%s' cannot follow a larger "
                "one; export it with an open batch, or set max_classified to 1",
                node->name);
    }
}

// `batch` is 0 unless the model's own batch of 1 is widened.
static void copy_node(struct composer *composer, const struct node *original,
                      struct tensor **copies, int64_t batch)
{
    struct node changed = *original, *node = &changed;
    struct tensor **inputs = copies_of(composer, copies, node->inputs, node->input_count);
    struct tensor **outputs = copies_of(composer, copies, node->outputs, node->output_count);
    bool has_new_rows = false;
    for (size_t i = 0; i < node->input_count; i++)
        has_new_rows |= inputs[i] && inputs[i]->rows && !node->inputs[i]->rows;
    if (has_new_rows && batch)
        node->params = widen_params(composer, node, batch);
    // From an operator that mixes the rows on, all of them are computed.
    if (has_new_rows && !takes_inputs(composer, node, inputs))
        for (size_t i = 0; i < node->input_count; i++)
            if (inputs[i] && inputs[i]->rows && !node->inputs[i]->rows)
                inputs[i] = with_all_rows(composer, inputs[i], NULL);
    const struct node_spec spec = {
        node->name, node->op, node->params,
        bind_places(composer, node->input_ports, inputs, node->input_count),
        bind_places(composer, node->output_ports, outputs, node->output_count)};
    const bool is_added = graph_add_node(composer->graph, &spec, composer->status);
    if (has_new_rows && batch && (is_added || composer->status->code == STATUS_INPUT_SHAPE))
        require_widened(composer, node, outputs, batch);
    if (!is_added)
        longjmp(composer->escape, 1);
}

struct tensor **splice_model(struct composer *composer, const struct graph *model,
                             struct tensor *const *inputs)
{
    struct tensor **copies = compose_alloc(composer, model->tensor_ids, sizeof(struct tensor *));
    for (size_t i = 0; i < model->input_count; i++)
        copies[model->inputs[i]->id] = inputs[i];
    const struct tensor *tensor;
    TAILQ_FOREACH (tensor, &model->tensors, link) {
        if (tensor->is_input)
            continue;
        copies[tensor->id] = compose_constant(composer, tensor, tensor->shape, tensor->data);
        copies[tensor->id]->name = tensor->name;
    }
    const int64_t batch = inputs[0]->shape.dims[0];
    FOR_EACH_NODE (node, model)
        copy_node(composer, node, copies, batch == model->inputs[0]->shape.dims[0] ? 0 : batch);
    return copies;
}
