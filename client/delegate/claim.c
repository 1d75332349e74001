// The choice of nodes: the daemon judges each as a model of its own.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/delegate/delegate.h"
#include "client/delegate/subgraph.h"

enum { MAX_SIZES = 32, REASON_BYTES = 1024 };

struct trial {
    struct connection *connection;
    const struct tfl_context *context;
    struct subgraph subgraph;
    struct stand_in stand_in;
};

struct sizes {
    int values[MAX_SIZES];
    size_t count;
};

static armcld_error validate(void *data)
{
    struct trial *trial = data;
    armcld_graph *graph = subgraph_export(&trial->subgraph, trial->context, trial->stand_in);
    armcld_error error = armcld_validate(trial->connection->client, graph, NULL);
    armcld_graph_free(graph);
    return error;
}

static bool is_verdict(armcld_error error)
{
    return !is_disconnection(error) && error != ARMCLD_ERROR_TIMEOUT;
}

static void add_size(struct sizes *sizes, int64_t size)
{
    for (size_t i = 0; i < sizes->count; i++)
        if (sizes->values[i] == size)
            return;
    if (size > 1 && size <= INT_MAX && sizes->count < MAX_SIZES)
        sizes->values[sizes->count++] = (int)size;
}

// Of the dimensions that are not open. It stops growing once it is past any int.
static int64_t fixed_elements(const struct tfl_tensor *tensor)
{
    int64_t count = 1;
    for (int axis = 0; tensor->dims && axis < tensor->dims->size && count <= INT_MAX; axis++)
        if (!tensor_axis_is_open(tensor, axis) && tensor->dims->data[axis] > 0)
            count *= tensor->dims->data[axis];
    return count;
}

// Large ones hold a window. The node's own fit an operand, or divide as a reshape must.
static struct sizes likely_sizes(const struct trial *trial)
{
    struct sizes sizes = {{32, 256, 2048}, 3};
    const struct tfl_node *node = &trial->subgraph.operations->node;
    const struct tfl_tensor *tensors = trial->context->tensors;
    const int64_t given = fixed_elements(&tensors[trial->subgraph.inputs->data[0]]);
    const struct tfl_ints *lists[] = {node->inputs, node->outputs};
    for (size_t list = 0; list < 2; list++) {
        for (int i = 0; i < lists[list]->size; i++) {
            if (lists[list]->data[i] == TFL_OMITTED_TENSOR)
                continue;
            const struct tfl_tensor *tensor = &tensors[lists[list]->data[i]];
            for (int axis = 0; tensor->dims && axis < tensor->dims->size; axis++)
                add_size(&sizes, tensor->dims->data[axis]);
            add_size(&sizes, fixed_elements(tensor));
            add_size(&sizes, fixed_elements(tensor) / given);
        }
    }
    return sizes;
}

static bool has_open_input(const struct trial *trial)
{
    for (int i = 0; i < trial->subgraph.inputs->size; i++) {
        const struct tfl_tensor *input = &trial->context->tensors[trial->subgraph.inputs->data[i]];
        for (int axis = 0; input->dims && axis < input->dims->size; axis++)
            if (tensor_axis_is_open(input, axis))
                return true;
    }
    return false;
}

// An open dimension holds a placeholder, usually 1, until the program resizes an input. Nodes are
// claimed before that, so it is enough that some size would do.
static armcld_error validate_with_stand_ins(struct trial *trial, armcld_error refusal)
{
    const struct sizes sizes = likely_sizes(trial);
    for (size_t i = 0; i < 2 * sizes.count; i++) {
        trial->stand_in = (struct stand_in){.size = sizes.values[i / 2], .last_only = i % 2};
        armcld_error error = connection_attempt(trial->connection, validate, trial);
        if (!error || !is_verdict(error))
            return error;
    }
    return refusal;
}

// Leaves `reason` empty unless the node is to stay on the CPU. An error means there is no verdict.
static armcld_error judge_node(struct connection *connection, struct tfl_context *context,
                               int index, char reason[REASON_BYTES])
{
    struct tfl_node *node;
    struct tfl_registration *kernel;
    struct trial trial = {.connection = connection, .context = context};
    armcld_error error = ARMCLD_OK;
    const char *obstacle = "there is no memory to describe it";
    if (context->get_node(context, index, &node, &kernel) == TFL_OK &&
        subgraph_init(&trial.subgraph, context, &index, 1, node->inputs, node->outputs)) {
        obstacle = operation_obstacle(trial.subgraph.operations, context);
        error = connection_attempt(connection, validate, &trial);
    }
    if (error)
        snprintf(reason, REASON_BYTES, "%s", armcld_last_error());
    if (error && is_verdict(error) && error != ARMCLD_ERROR_UNSUPPORTED && !obstacle &&
        has_open_input(&trial))
        error = validate_with_stand_ins(&trial, error);
    if (!error)
        snprintf(reason, REASON_BYTES, "%s", obstacle ? obstacle : "");
    subgraph_clear(&trial.subgraph);
    // Without a client, the error is that of connecting.
    return is_verdict(error) && connection->client ? ARMCLD_OK : error;
}

tfl_status claim_nodes(struct tfl_context *context, struct tfl_delegate *base)
{
    struct delegate *delegate = base->data;
    struct tfl_ints *plan;
    if (context->get_execution_plan(context, &plan) != TFL_OK)
        return TFL_ERROR;
    struct tfl_ints *claimed = ints_new(plan->size);
    if (!claimed)
        return TFL_ERROR;

    armcld_error error = ARMCLD_OK;
    connection_lock(&delegate->connection);
    for (int i = 0; i < plan->size && !error; i++) {
        char reason[REASON_BYTES];
        error = judge_node(&delegate->connection, context, plan->data[i], reason);
        if (!*reason)
            claimed->data[claimed->size++] = plan->data[i];
        else if (!error && delegate->verbose)
            fprintf(stderr, "armcld: node %d stays on the CPU: %s\n", plan->data[i], reason);
    }
    connection_unlock(&delegate->connection);

    tfl_status status = TFL_ERROR;
    if (error) {
        context->report_error(context, "armcld: %s", armcld_last_error());
    } else {
        if (delegate->verbose)
            fprintf(stderr, "armcld: claimed %d of %d nodes\n", claimed->size, plan->size);
        status = context->replace_nodes(context, partition_kernel, claimed, base);
    }
    free(claimed);
    return status;
}
