// The plugin's entry points, its options, and the choice of nodes.
#include "client/delegate/delegate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "client/delegate/subgraph.h"

enum { CONNECT_TIMEOUT_MS = 30000, MESSAGE_BYTES = 1024 };

armcld_error delegate_connect(struct delegate *delegate)
{
    armcld_client *client;
    armcld_error error =
        armcld_connect_with(delegate->socket, delegate->priority, CONNECT_TIMEOUT_MS, &client);
    if (error)
        return error;
    armcld_disconnect(delegate->client);
    delegate->client = client;
    delegate->connections++;
    return ARMCLD_OK;
}

// Asks the daemon about the node as a model of its own. Sets *reason if it is to stay on the CPU.
// An error means that there is no verdict.
static armcld_error judge_node(struct delegate *delegate, struct tfl_context *context, int index,
                               const char **reason)
{
    struct tfl_node *node;
    struct tfl_registration *kernel;
    struct subgraph subgraph = {0};
    armcld_graph *graph = NULL;
    armcld_error error = ARMCLD_OK;
    *reason = "there is no memory to describe it";
    if (context->get_node(context, index, &node, &kernel) == TFL_OK &&
        subgraph_init(&subgraph, context, &index, 1, node->inputs, node->outputs))
        graph = subgraph_export(&subgraph, context);
    if (graph) {
        error = armcld_validate(delegate->client, graph, NULL);
        if (is_disconnection(error) && !(error = delegate_connect(delegate)))
            error = armcld_validate(delegate->client, graph, NULL);
        *reason = error ? armcld_last_error() : operation_obstacle(subgraph.operations, context);
    }
    armcld_graph_free(graph);
    subgraph_clear(&subgraph);
    return is_disconnection(error) ? error : ARMCLD_OK;
}

static tfl_status claim_nodes(struct tfl_context *context, struct tfl_delegate *base)
{
    struct delegate *delegate = base->data;
    struct tfl_ints *plan;
    if (context->get_execution_plan(context, &plan) != TFL_OK)
        return TFL_ERROR;
    struct tfl_ints *claimed = ints_new(plan->size);
    if (!claimed)
        return TFL_ERROR;

    armcld_error error = ARMCLD_OK;
    pthread_mutex_lock(&delegate->lock);
    for (int i = 0; i < plan->size && !error; i++) {
        const char *reason;
        error = judge_node(delegate, context, plan->data[i], &reason);
        if (!reason)
            claimed->data[claimed->size++] = plan->data[i];
        else if (!error && delegate->verbose)
            fprintf(stderr, "armcld: node %d stays on the CPU: %s\n", plan->data[i], reason);
    }
    pthread_mutex_unlock(&delegate->lock);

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

static int find_word(const char *word, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcasecmp(word, words[i]) == 0)
            return i;
    return -1;
}

// Returns the rule that the option breaks, or NULL.
static const char *set_option(struct delegate *delegate, const char *key, const char *value)
{
    if (strcasecmp(key, "socket") == 0) {
        free(delegate->socket);
        delegate->socket = strdup(value);
        return delegate->socket ? NULL : "there is no memory for it";
    }
    if (strcasecmp(key, "priority") == 0) {
        int priority = find_word(value, (const char *[]){"normal", "high", "low", NULL});
        if (priority < 0)
            return "it must be high, normal or low";
        delegate->priority = priority;
        return NULL;
    }
    if (strcasecmp(key, "verbose") == 0) {
        int word = find_word(value, (const char *[]){"0", "1", "false", "true", "no", "yes", NULL});
        delegate->verbose = word % 2 == 1;
        return word < 0 ? "it must be true or false" : NULL;
    }
    return "the options are socket, priority and verbose";
}

static bool configure(struct delegate *delegate, const char *const *keys, const char *const *values,
                      size_t count, char message[MESSAGE_BYTES])
{
    for (size_t i = 0; i < count; i++) {
        const char *rule = set_option(delegate, keys[i], values[i]);
        if (rule) {
            snprintf(message, MESSAGE_BYTES, "armcld: option %s is \"%s\": %s", keys[i], values[i],
                     rule);
            return false;
        }
    }
    if (delegate_connect(delegate)) {
        snprintf(message, MESSAGE_BYTES, "armcld: %s", armcld_last_error());
        return false;
    }
    return true;
}

struct tfl_delegate *tflite_plugin_create_delegate(const char *const *keys,
                                                   const char *const *values, size_t count,
                                                   void (*report_error)(const char *message))
{
    char message[MESSAGE_BYTES] = "armcld: out of memory";
    struct delegate *delegate = calloc(1, sizeof *delegate);
    if (delegate) {
        delegate->base.data = delegate;
        delegate->base.prepare = claim_nodes;
        delegate->base.flags = TFL_ALLOW_DYNAMIC_TENSORS | TFL_REQUIRE_PROPAGATED_SHAPES;
        pthread_mutex_init(&delegate->lock, NULL);
        if (configure(delegate, keys, values, count, message))
            return &delegate->base;
        tflite_plugin_destroy_delegate(&delegate->base);
    }
    if (report_error)
        report_error(message);
    else
        fprintf(stderr, "%s\n", message);
    return NULL;
}

void tflite_plugin_destroy_delegate(struct tfl_delegate *base)
{
    if (!base)
        return;
    struct delegate *delegate = base->data;
    armcld_disconnect(delegate->client);
    pthread_mutex_destroy(&delegate->lock);
    free(delegate->socket);
    free(delegate);
}
