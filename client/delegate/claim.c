// The choice of nodes: the daemon judges all of them together, and failing that each as a model of
// its own.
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

// Leaves `reason` empty unless the nodes are to stay on the CPU. An error means there is no
// verdict.
static armcld_error judge(struct trial *trial, char reason[REASON_BYTES])
{
    const char *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < trial->subgraph.operation_count; i++)
        obstacle = operation_obstacle(&trial->subgraph.operations[i], trial->context);
    armcld_error error = connection_attempt(trial->connection, validate, trial);
    if (error)
        snprintf(reason, REASON_BYTES, "%s", armcld_last_error());
    if (error && is_verdict(error) && error != ARMCLD_ERROR_UNSUPPORTED && !obstacle &&
        has_open_input(trial))
        error = validate_with_stand_ins(trial, error);
    if (!error)
        snprintf(reason, REASON_BYTES, "%s", obstacle ? obstacle : "");
    // Without a client, the error is that of connecting.
    return is_verdict(error) && trial->connection->client ? ARMCLD_OK : error;
}

static armcld_error judge_nodes(struct connection *connection, struct tfl_context *context,
                                const int *nodes, size_t count, char reason[REASON_BYTES])
{
    struct trial trial = {.connection = connection, .context = context};
    snprintf(reason, REASON_BYTES, "there is no memory to describe it");
    const armcld_error error = subgraph_of_nodes(&trial.subgraph, context, nodes, count)
                                   ? judge(&trial, reason)
                                   : ARMCLD_OK;
    subgraph_clear(&trial.subgraph);
    return error;
}

// Whether it reads a shape, or only works on sizes. It then marks its outputs as sizes.
static bool computes_sizes(struct tfl_context *context, int index, bool *is_size)
{
    struct tfl_node *node;
    struct tfl_registration *kernel;
    if (context->get_node(context, index, &node, &kernel) != TFL_OK)
        return false;
    bool reads_size = false, reads_data = false;
    for (int i = 0; i < node->inputs->size; i++) {
        const int input = node->inputs->data[i];
        if (input != TFL_OMITTED_TENSOR && !tensor_is_constant(&context->tensors[input]))
            *(is_size[input] ? &reads_size : &reads_data) = true;
    }
    const bool computes = kernel->builtin_code == TFL_BUILTIN_SHAPE || (reads_size && !reads_data);
    for (int i = 0; computes && i < node->outputs->size; i++)
        is_size[node->outputs->data[i]] = true;
    return computes;
}

// Sizes stay with the interpreter, since the nodes that take them as parameters do.
static armcld_error claim_each(struct delegate *delegate, struct tfl_context *context,
                               const struct tfl_ints *plan, struct tfl_ints *claimed)
{
    bool *is_size = calloc(context->tensor_count + 1, sizeof(bool));
    armcld_error error = ARMCLD_OK;
    for (int i = 0; is_size && i < plan->size && !error; i++) {
        char reason[REASON_BYTES] =
            "it works out sizes, and not all of the model runs in the daemon";
        if (!computes_sizes(context, plan->data[i], is_size))
            error = judge_nodes(&delegate->connection, context, &plan->data[i], 1, reason);
        if (!*reason)
            claimed->data[claimed->size++] = plan->data[i];
        else if (!error && delegate->verbose)
            fprintf(stderr, "armcld: node %d stays on the CPU: %s\n", plan->data[i], reason);
    }
    free(is_size);
    return error;
}

// Such as MediaPipe's, which the interpreter cannot even work out the shapes of.
static bool has_unresolved_node(struct tfl_context *context, const struct tfl_ints *nodes)
{
    for (int i = 0; i < nodes->size; i++) {
        struct tfl_node *node;
        struct tfl_registration *kernel;
        if (context->get_node(context, nodes->data[i], &node, &kernel) == TFL_OK &&
            kernel->builtin_code == TFL_BUILTIN_CUSTOM && !kernel->prepare)
            return true;
    }
    return false;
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

    char reason[REASON_BYTES] = "";
    connection_lock(&delegate->connection);
    armcld_error error =
        plan->size ? judge_nodes(&delegate->connection, context, plan->data, plan->size, reason)
                   : ARMCLD_OK;
    if (!error && *reason)
        error = claim_each(delegate, context, plan, claimed);
    for (; !*reason && claimed->size < plan->size; claimed->size++)
        claimed->data[claimed->size] = plan->data[claimed->size];
    connection_unlock(&delegate->connection);

    tfl_status status = TFL_ERROR;
    if (error) {
        context->report_error(context, "armcld: %s", armcld_last_error());
    } else {
        if (delegate->verbose)
            fprintf(stderr, "armcld: claimed %d of %d nodes\n", claimed->size, plan->size);
        if (has_unresolved_node(context, claimed))
            base->flags &= ~TFL_REQUIRE_PROPAGATED_SHAPES;
        status = context->replace_nodes(context, partition_kernel, claimed, base);
    }
    free(claimed);
    return status;
}
