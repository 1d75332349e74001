#include "daemon/passes/cone.h"

static void note_use(struct cone *cone, struct tensor *tensor)
{
    size_t i = 0;
    while (i < cone->width && cone->front[i] != tensor)
        i++;
    if (i == cone->width) {
        cone->front[cone->width++] = tensor;
        cone->uses[i] = 0;
    }
    cone->uses[i]++;
}

static bool add(struct cone *cone, struct node *node)
{
    if (cone->count == MAX_CONE_NODES || cone->width + node->input_count > COUNT_OF(cone->front) ||
        !cone->takes(node, cone->context))
        return false;
    cone->nodes[cone->count++] = node;
    for (size_t place = 0; place < node->input_count; place++)
        if (cone->counts(node, place))
            note_use(cone, node->inputs[place]);
    return true;
}

bool cone_start(struct cone *cone, struct node *tip)
{
    cone->count = cone->width = 0;
    return add(cone, tip);
}

bool cone_grow(struct cone *cone)
{
    for (size_t i = 0; i < cone->width; i++) {
        const struct tensor *tensor = cone->front[i];
        if (!tensor->writer || tensor_reader_count(tensor) != cone->uses[i] ||
            !add(cone, tensor->writer))
            continue;
        cone->width--;
        cone->front[i] = cone->front[cone->width];
        cone->uses[i] = cone->uses[cone->width];
        return true;
    }
    return false;
}

bool cone_replace(const struct cone *cone, size_t count, struct graph *graph,
                  const struct node_spec *spec, struct status *status)
{
    for (size_t i = 0; i < count; i++) {
        struct node *node = cone->nodes[i];
        for (size_t place = 0; place < node->input_count; place++)
            node->inputs[place]->is_pinned |= !cone->counts(node, place);
        if (i)
            graph_remove_node(graph, node);
    }
    return graph_replace_node(graph, cone->nodes[0], spec, status);
}
