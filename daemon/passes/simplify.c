#include "daemon/passes/simplify.h"

#define ADDRESS(name) name,
static simplification *const passes[] = {SIMPLIFICATIONS(ADDRESS)};

static void run_pass(struct composer *composer, simplification *pass)
{
    FOR_EACH_NODE (node, composer->graph) {
        struct tensor *output = node->outputs[0];
        if (node->output_count > 1 || output->exports)
            continue;
        composer->next = node;
        composer->name = node->name;
        struct tensor *better = pass(composer, node);
        if (better) {
            graph_redirect_readers(output, better);
            graph_remove_node(composer->graph, node);
        }
    }
}

void graph_simplify(struct composer *composer)
{
    graph_drop_unused(composer->graph);
    for (size_t i = 0; i < COUNT_OF(passes); i++) {
        run_pass(composer, passes[i]);
        graph_drop_unused(composer->graph);
    }
    composer->next = NULL;
    composer->name = NULL;
}
