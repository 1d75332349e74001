#include "daemon/passes/merge.h"

bool merge_layers(struct graph *graph, struct node *kept, struct node_spec spec,
                  const struct node *const *layers, size_t count, struct status *status)
{
    AUTO_FREE struct binding *operands = calloc(count * MAX_PORTS, sizeof(*operands));
    if (!operands || !spec.params)
        return status_out_of_memory(status);
    struct node *next = TAILQ_NEXT(kept, link);
    graph_remove_node(graph, kept);
    // With the layers out of the graph, what they pass to each other has no source.
    size_t bound = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t place = 0; layers[i] && place < layers[i]->input_count; place++)
            if (layers[i]->inputs[place] && tensor_has_source(layers[i]->inputs[place]))
                operands[bound++] = (struct binding){"operands", layers[i]->inputs[place]};
    spec.name = kept->name;
    spec.inputs = (struct bindings){operands, bound};
    return graph_insert_helper(graph, next, kept, &spec, status);
}
