// Takes a graph's nodes in an order that works, and has each one translated.
#include <stdio.h>
#include <string.h>

#include "daemon/import/onnx/operators.h"
#include "daemon/import/onnx/scope.h"

// NOLINTBEGIN(misc-no-recursion): into subgraphs, whose depth the file's reader has limited

static bool read_inputs(struct onnx_node *node)
{
    const Onnx__NodeProto *proto = node->proto;
    bool are_ready = true;
    node->inputs = onnx_alloc(node, (int64_t)proto->n_input, sizeof(struct value));
    for (size_t i = 0; i < proto->n_input; i++)
        are_ready &=
            !*proto->input[i] || scope_read(node, node->scope, proto->input[i], &node->inputs[i]);
    return are_ready;
}

static void look_into_subgraphs(struct onnx_node *node)
{
    for (size_t i = 0; i < node->proto->n_attribute; i++)
        if (node->proto->attribute[i]->g)
            scope_translate(node, scope_open(node, node->proto->attribute[i]->g), true);
}

static void translate(struct onnx_node *node, bool only_looks)
{
    node->entry = onnx_find_operator(node);
    if (!node->entry || only_looks || node->import->failure.code || !read_inputs(node)) {
        look_into_subgraphs(node);
        return;
    }
    node->outputs = onnx_alloc(node, (int64_t)node->proto->n_output + 1, sizeof(struct value));
    node->outputs[0] = node->entry->translate(node);
    for (size_t i = 0; i < node->proto->n_output; i++)
        if (onnx_wants_output(node, i) && !node->outputs[i].tensor)
            onnx_unsupported(node, "with its output %zu", i);
}

static bool try_to_translate(struct onnx_node *node, bool only_looks)
{
    if (setjmp(node->composer.escape))
        return false;
    translate(node, only_looks);
    return node->outputs;
}

static void take_node(struct onnx_node *outer, struct scope *scope, size_t index, bool only_looks)
{
    const Onnx__NodeProto *proto = scope->graph->node[index];
    char made_up[64];
    snprintf(made_up, sizeof(made_up), "%.40s_%zu", proto->op_type ?: "", index);
    struct status status;
    status.code = STATUS_OK;
    struct onnx_node node = {
        .composer = {.graph = outer->composer.graph,
                     .status = &status,
                     .name = onnx_text(&outer->composer,
                                       proto->name && *proto->name ? proto->name : made_up)},
        .import = outer->import,
        .scope = scope,
        .proto = proto};
    const bool is_ready = try_to_translate(&node, only_looks);
    if (status.code && !outer->import->failure.code)
        outer->import->failure = status;
    for (size_t i = 0; i < proto->n_output; i++) {
        struct name *name = *proto->output[i] ? scope_find(scope, proto->output[i]) : NULL;
        if (!name)
            continue;
        name->state = is_ready ? NAME_READY : NAME_LOST;
        if (is_ready)
            name->value = node.outputs[i];
    }
}

// A node that waits for those that write its inputs.
struct visit {
    size_t *writers, count, next;
    bool has_begun;
    size_t reader; // the node that waits for this one, counted from 1
};

static void add_writer(struct onnx_node *outer, const struct scope *scope, const char *text,
                       struct visit *visit)
{
    const struct name *name = scope_find(scope, text);
    if (!name || !name->writer || name->state != NAME_AWAITED)
        return;
    if (!(visit->writers = pool_grow(&outer->composer.graph->pool, visit->writers, visit->count,
                                     sizeof(size_t))))
        compose_fail(&outer->composer, STATUS_LIMIT,
                     "the model has too many parts to put in order");
    visit->writers[visit->count++] = name->writer;
}

static void list_writers(struct onnx_node *outer, const struct scope *scope,
                         const Onnx__NodeProto *proto, struct visit *visit)
{
    for (size_t i = 0; i < proto->n_input; i++)
        add_writer(outer, scope, proto->input[i], visit);
    for (size_t i = 0; i < proto->n_attribute; i++) {
        const Onnx__GraphProto *subgraph = proto->attribute[i]->g;
        for (size_t j = 0; subgraph && j < subgraph->n_node; j++)
            list_writers(outer, scope, subgraph->node[j], visit);
        for (size_t j = 0; subgraph && j < subgraph->n_output; j++)
            add_writer(outer, scope, subgraph->output[j]->name, visit);
    }
}

// Files ought to have their nodes in order, but not all do.
void scope_translate(struct onnx_node *outer, struct scope *scope, bool only_looks)
{
    const Onnx__GraphProto *graph = scope->graph;
    for (size_t i = 0; i < graph->n_node; i++)
        for (size_t j = 0; j < graph->node[i]->n_output; j++)
            if (*graph->node[i]->output[j])
                scope_add(outer, scope, graph->node[i]->output[j])->writer = i + 1;

    struct visit *visits = onnx_alloc(outer, (int64_t)graph->n_node + 1, sizeof(*visits));
    for (size_t first = 1; first <= graph->n_node; first++) {
        for (size_t at = visits[first].has_begun ? 0 : first; at;) {
            struct visit *visit = &visits[at];
            if (!visit->has_begun)
                list_writers(outer, scope, graph->node[at - 1], visit);
            visit->has_begun = true;
            if (visit->next == visit->count) {
                take_node(outer, scope, at - 1, only_looks);
                at = visit->reader;
            } else if (!visits[visit->writers[visit->next++]].has_begun) {
                visits[visit->writers[visit->next - 1]].reader = at;
                at = visit->writers[visit->next - 1];
            }
        }
    }
}
// NOLINTEND(misc-no-recursion)
