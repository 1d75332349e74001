#include "daemon/import/onnx/onnx.h"

#include <inttypes.h>
#include <string.h>

#include "daemon/import/onnx/constants.h"
#include "daemon/import/onnx/operators.h"
#include "daemon/import/onnx/ports.h"
#include "daemon/import/onnx/scope.h"
#include "daemon/passes/simplify.h"

enum { LAST_OPSET = 23 };

// Does some work on an open model. The node stands for the whole of it.
typedef void model_work(struct onnx_node *node, void *context);

static bool try_work(struct onnx_node *node, model_work *work, void *context)
{
    if (setjmp(node->composer.escape))
        return false;
    node->scope = scope_open(node, node->import->file.model->graph);
    work(node, context);
    return true;
}

static bool work_on(struct graph *graph, struct wire bytes, model_work *work, void *context,
                    struct status *status)
{
    AUTO_FREE struct onnx_import *import = calloc(1, sizeof(*import));
    if (!import)
        return status_out_of_memory(status);
    if (!onnx_file_open(&import->file, bytes, &graph->message, status))
        return false;
    graph->pool.cap = bytes.size + ONNX_DESCRIPTION_BYTES;
    struct onnx_node node = {.composer = {.graph = graph, .status = status}, .import = import};
    const bool is_done = try_work(&node, work, context);
    scopes_free(import);
    if (import->obstacle_count)
        onnx_describe_obstacles(import, status);
    else if (import->failure.code)
        *status = import->failure;
    return is_done && !import->obstacle_count && !import->failure.code;
}

static void read_opset(struct onnx_node *node)
{
    const Onnx__ModelProto *model = node->import->file.model;
    int64_t *opset = &node->import->opset;
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_standard_domain(model->opset_import[i]->domain))
            *opset = model->opset_import[i]->version;
    if (*opset > LAST_OPSET)
        compose_fail(&node->composer, STATUS_UNSUPPORTED,
                     "the model has opset %" PRId64
                     "; the last that is known is %d, so export it with an earlier one",
                     *opset, LAST_OPSET);
    if (!model->n_opset_import)
        onnx_invalid(node, "the ONNX model names no opset; the file may be cut short");
}

static bool try_inputs(struct onnx_node *node, const struct import_options *options)
{
    if (setjmp(node->composer.escape))
        return false;
    onnx_add_inputs(node, options);
    return true;
}

static void translate_model(struct onnx_node *node, void *options)
{
    struct onnx_import *import = node->import;
    const struct graph *graph = node->composer.graph;
    read_opset(node);
    onnx_list_externals(node);
    // An unsupported part matters more than a missing size.
    struct onnx_node inputs = {
        .composer = {.graph = node->composer.graph, .status = &import->failure},
        .import = import,
        .scope = node->scope};
    try_inputs(&inputs, options);
    scope_translate(node, node->scope, false);
    onnx_add_outputs(node);
    if (import->obstacle_count || import->failure.code)
        return;
    graph_simplify(&node->composer);
    if ((int64_t)graph->node_ids > graph->limits.nodes)
        compose_fail(&node->composer, STATUS_LIMIT,
                     "the model makes a graph of %zu nodes; the limit graph_nodes is %" PRId64,
                     graph->node_ids, graph->limits.nodes);
}

struct graph *onnx_import(const uint8_t *file, size_t size, const struct import_options *options,
                          const struct graph_limits *limits, struct status *status)
{
    struct graph *graph = graph_new(limits, status);
    if (graph &&
        work_on(graph, (struct wire){file, size}, translate_model, (void *)options, status) &&
        graph_finish(graph, status))
        return graph;
    graph_free(graph);
    return NULL;
}

static void outline_model(struct onnx_node *node, void *context)
{
    struct outline *outline = context;
    struct graph *graph = outline->graph;
    const Onnx__GraphProto *proto = node->scope->graph;
    const Onnx__ValueInfoProto **infos;
    const struct tensors inputs = onnx_stated_inputs(node, &infos);
    graph->inputs = (struct tensor **)inputs.items;
    graph->input_count = inputs.count;
    graph->output_count = (size_t)min64((int64_t)proto->n_output, MAX_GRAPH_PORTS);
    graph->outputs = onnx_alloc(node, (int64_t)graph->output_count, sizeof(struct tensor *));
    for (size_t i = 0; i < graph->output_count; i++) {
        graph->outputs[i] = onnx_stated_port(node, proto->output[i]);
        graph->outputs[i]->open_axes = 0;
    }
    for (size_t i = 0; i < proto->n_node; i++)
        outline_count(outline, onnx_text(&node->composer, proto->node[i]->op_type));
}

bool onnx_outline(const uint8_t *file, size_t size, struct outline *outline)
{
    struct status status;
    *outline = (struct outline){.graph = graph_new(&(struct graph_limits){0}, &status)};
    return outline->graph &&
           work_on(outline->graph, (struct wire){file, size}, outline_model, outline, &status);
}
