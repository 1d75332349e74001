// A set of claimed nodes: one model in the daemon, with one region for its inputs and outputs.
#include <stdlib.h>
#include <string.h>

#include "client/delegate/delegate.h"
#include "client/delegate/subgraph.h"

enum { TENSOR_ALIGNMENT = 4096 };

struct partition {
    struct connection *connection;
    struct tfl_context *context;
    struct subgraph subgraph;
    unsigned generation; // of the connection, when these three were made
    armcld_model *model;
    armcld_region *region;
    armcld_run *run;
};

static void unload(struct partition *partition)
{
    if (partition->generation >= partition->connection->first_intact) {
        armcld_run_free(partition->run);
        armcld_region_free(partition->region);
        armcld_model_free(partition->model);
    }
    partition->run = NULL;
    partition->region = NULL;
    partition->model = NULL;
}

static size_t room_for(const armcld_tensor *tensor)
{
    return (armcld_tensor_bytes(tensor) / TENSOR_ALIGNMENT + 1) * TENSOR_ALIGNMENT;
}

// The inputs lie in the region in their order, and then the outputs.
static armcld_error bind_region(struct partition *partition)
{
    const armcld_model *model = partition->model;
    const armcld_tensor *tensor;
    size_t size = 0;
    for (size_t i = 0; (tensor = armcld_model_input(model, i)); i++)
        size += room_for(tensor);
    for (size_t i = 0; (tensor = armcld_model_output(model, i)); i++)
        size += room_for(tensor);
    armcld_error error = armcld_region_new(partition->connection->client, size, &partition->region);
    size_t offset = 0;
    for (size_t i = 0; !error && (tensor = armcld_model_input(model, i)); i++) {
        error = armcld_run_set_input_region(partition->run, i, partition->region, offset);
        offset += room_for(tensor);
    }
    for (size_t i = 0; !error && (tensor = armcld_model_output(model, i)); i++) {
        error = armcld_run_set_output_region(partition->run, i, partition->region, offset);
        offset += room_for(tensor);
    }
    return error;
}

static bool same_shape(const armcld_tensor *ours, const struct tfl_tensor *theirs)
{
    if (!theirs->dims || armcld_tensor_rank(ours) != (size_t)theirs->dims->size)
        return false;
    for (int axis = 0; axis < theirs->dims->size; axis++)
        if (armcld_tensor_dims(ours)[axis] != theirs->dims->data[axis])
            return false;
    return true;
}

static bool is_loaded(const struct partition *partition, const struct tfl_context *context)
{
    if (!partition->model || partition->generation != partition->connection->generation)
        return false;
    const struct tfl_ints *inputs = partition->subgraph.inputs;
    for (int i = 0; i < inputs->size; i++)
        if (!same_shape(armcld_model_input(partition->model, i),
                        &context->tensors[inputs->data[i]]))
            return false;
    return true;
}

// A first compile may outlast the timeout, which therefore starts anew while programs get built.
static armcld_error await_model(armcld_model *model, int timeout_ms)
{
    for (uint32_t built = 0, total;;) {
        const uint32_t before = built;
        armcld_error error = armcld_model_wait(model, timeout_ms);
        armcld_model_progress(model, &built, &total);
        if (error != ARMCLD_ERROR_TIMEOUT || built == before)
            return error;
    }
}

static armcld_error load(void *data)
{
    struct partition *partition = data;
    const struct connection *connection = partition->connection;
    if (is_loaded(partition, partition->context))
        return ARMCLD_OK;
    unload(partition);
    partition->generation = connection->generation;
    armcld_graph *graph =
        subgraph_export(&partition->subgraph, partition->context, (struct stand_in){0});
    armcld_graph_set_precision(graph, connection->precision);
    armcld_error error = armcld_prepare_start(connection->client, graph, &partition->model);
    armcld_graph_free(graph);
    if (!error)
        error = await_model(partition->model, connection->timeout_ms);
    if (!error)
        error = armcld_run_new(partition->model, &partition->run);
    if (!error)
        error = bind_region(partition);
    if (error)
        unload(partition);
    return error;
}

static armcld_error load_and_run(void *data)
{
    struct partition *partition = data;
    const struct tfl_context *context = partition->context;
    armcld_error error = load(partition);
    if (error)
        return error;
    const struct tfl_ints *inputs = partition->subgraph.inputs;
    uint8_t *place = armcld_region_data(partition->region);
    for (int i = 0; i < inputs->size; i++) {
        const armcld_tensor *input = armcld_model_input(partition->model, i);
        if (armcld_tensor_bytes(input))
            memcpy(place, context->tensors[inputs->data[i]].data, armcld_tensor_bytes(input));
        place += room_for(input);
    }
    return armcld_run_execute(partition->run);
}

// Neither step has an effect but its result, so it is safe to repeat after a restart.
static tfl_status attempt(armcld_error (*step)(void *data), struct partition *partition,
                          struct tfl_context *context)
{
    partition->context = context;
    connection_lock(partition->connection);
    armcld_error error = connection_attempt(partition->connection, step, partition);
    connection_unlock(partition->connection);
    if (error)
        context->report_error(context, "armcld: %s", armcld_last_error());
    return error ? TFL_ERROR : TFL_OK;
}

static tfl_status resize_like(struct tfl_context *context, struct tfl_tensor *theirs,
                              const armcld_tensor *ours)
{
    struct tfl_ints *dims = ints_new(armcld_tensor_rank(ours));
    if (!dims)
        return TFL_ERROR;
    for (size_t axis = 0; axis < armcld_tensor_rank(ours); axis++)
        dims->data[dims->size++] = (int)armcld_tensor_dims(ours)[axis];
    return context->resize_tensor(context, theirs, dims);
}

// As the interpreter has worked out the shapes.
static bool computes_empty_tensor(const struct subgraph *subgraph,
                                  const struct tfl_context *context)
{
    for (size_t i = 0; i < subgraph->operation_count; i++) {
        const struct tfl_ints *outputs = subgraph->operations[i].node.outputs;
        for (int j = 0; j < outputs->size; j++) {
            const struct tfl_tensor *output = &context->tensors[outputs->data[j]];
            for (int axis = 0; output->dims && axis < output->dims->size; axis++)
                if (tensor_axis_is_open(output, axis) && output->dims->data[axis] == 0)
                    return true;
        }
    }
    return false;
}

static bool is_about_shapes(armcld_error error)
{
    return error == ARMCLD_ERROR_INPUT_SHAPE || error == ARMCLD_ERROR_OUTPUT_SHAPE ||
           error == ARMCLD_ERROR_KERNEL_EXTENT || error == ARMCLD_ERROR_PARAM;
}

static armcld_error load_unless_empty(void *data)
{
    struct partition *partition = data;
    armcld_error error = load(partition);
    // Programs often allocate once before they resize, when a window does not yet fit the
    // placeholder. An invoke at that size loads again, and reports the refusal.
    if (is_about_shapes(error) && computes_empty_tensor(&partition->subgraph, partition->context))
        return ARMCLD_OK;
    return error;
}

static tfl_status partition_prepare(struct tfl_context *context, struct tfl_node *node)
{
    struct partition *partition = node->user_data;
    if (!partition) {
        context->report_error(context, "armcld: out of memory");
        return TFL_ERROR;
    }
    tfl_status status = attempt(load_unless_empty, partition, context);
    const struct tfl_ints *outputs = partition->subgraph.outputs;
    for (int i = 0; status == TFL_OK && partition->model && i < outputs->size; i++)
        status = resize_like(context, &context->tensors[outputs->data[i]],
                             armcld_model_output(partition->model, i));
    return status;
}

static tfl_status partition_invoke(struct tfl_context *context, struct tfl_node *node)
{
    struct partition *partition = node->user_data;
    if (attempt(load_and_run, partition, context) != TFL_OK)
        return TFL_ERROR;
    const struct tfl_ints *outputs = partition->subgraph.outputs;
    for (int i = 0; i < outputs->size; i++) {
        const armcld_tensor *result = armcld_run_output(partition->run, i);
        struct tfl_tensor *tensor = &context->tensors[outputs->data[i]];
        if (armcld_tensor_bytes(result) != tensor->bytes) {
            context->report_error(context,
                                  "armcld: tensor %d has %zu bytes, but its result has %zu",
                                  outputs->data[i], tensor->bytes, armcld_tensor_bytes(result));
            return TFL_ERROR;
        }
        if (tensor->bytes)
            memcpy(tensor->data, armcld_tensor_data(result), tensor->bytes);
    }
    return TFL_OK;
}

static void partition_free(struct tfl_context *context, void *user_data)
{
    (void)context;
    struct partition *partition = user_data;
    if (!partition)
        return;
    connection_lock(partition->connection);
    unload(partition);
    connection_unlock(partition->connection);
    subgraph_clear(&partition->subgraph);
    free(partition);
}

static void *partition_init(struct tfl_context *context, const char *buffer, size_t length)
{
    (void)length;
    const struct tfl_delegate_params *params = (const void *)buffer;
    struct partition *partition = calloc(1, sizeof *partition);
    if (!partition)
        return NULL;
    struct delegate *delegate = params->delegate->data;
    partition->connection = &delegate->connection;
    if (subgraph_init(&partition->subgraph, context, params->nodes->data, params->nodes->size,
                      params->inputs, params->outputs))
        return partition;
    partition_free(context, partition);
    return NULL;
}

const struct tfl_registration partition_kernel = {
    .init = partition_init,
    .free = partition_free,
    .prepare = partition_prepare,
    .invoke = partition_invoke,
    .builtin_code = TFL_BUILTIN_DELEGATE,
    .custom_name = "armcld",
    .version = 1,
};
