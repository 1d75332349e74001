#include "daemon/import/onnx/scope.h"

#include <search.h>
#include <string.h>

#include "daemon/import/onnx/constants.h"

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

struct name *scope_find(const struct scope *scope, const char *text)
{
    struct name *const *found = tfind(&(struct name){.text = text ?: ""}, &scope->names, by_text);
    return found ? *found : NULL;
}

struct name *scope_add(struct onnx_node *node, struct scope *scope, const char *text)
{
    struct name *name = onnx_alloc(node, 1, sizeof(*name));
    name->text = text ?: "";
    struct name *const *found = tsearch(name, &scope->names, by_text);
    if (!found)
        compose_fail(&node->composer, STATUS_OUT_OF_MEMORY, "out of memory");
    if (*found != name)
        onnx_invalid(node, "tensor '%s' has two sources; it must have one",
                     onnx_text(&node->composer, text));
    return name;
}

struct scope *scope_open(struct onnx_node *node, const Onnx__GraphProto *graph)
{
    struct scope *scope = onnx_alloc(node, 1, sizeof(*scope));
    *scope = (struct scope){node->scope, node->import->scopes, graph, NULL};
    node->import->scopes = scope;
    if (graph->n_sparse_initializer)
        compose_fail(&node->composer, STATUS_UNSUPPORTED,
                     "the model has sparse initializers; they must be dense");
    // Some converters repeat an initializer. The last counts, as it does in ONNX Runtime.
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const char *text = graph->initializer[i]->name;
        (scope_find(scope, text) ?: scope_add(node, scope, text))->initializer =
            graph->initializer[i];
    }
    return scope;
}

bool scope_read(struct onnx_node *node, const struct scope *scope, const char *text,
                struct value *value)
{
    struct name *name = NULL;
    for (; scope && !name; scope = scope->outer)
        name = scope_find(scope, text);
    if (name && name->initializer && name->state == NAME_AWAITED) {
        name->value = onnx_constant(node, name->initializer);
        name->state = NAME_READY;
    }
    if (!name || name->state == NAME_AWAITED)
        onnx_invalid(node, "tensor '%s' %s", onnx_text(&node->composer, text),
                     name ? "depends on itself"
                          : "is dangling: it must be an input, an initializer or a node's output");
    *value = name->value;
    return name->state == NAME_READY;
}

static void leave_to_pool(void *item)
{
    (void)item;
}

void scopes_free(struct onnx_import *import)
{
    for (const struct scope *scope = import->scopes; scope; scope = scope->earlier)
        tdestroy(scope->names, leave_to_pool);
    tdestroy(import->externals, leave_to_pool);
}
