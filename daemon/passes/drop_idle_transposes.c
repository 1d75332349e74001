// A transpose that only moves axes of size 1 is a reshape, which copies nothing.
#include "daemon/passes/patterns.h"

struct tensor *drop_idle_transposes(struct composer *composer, const struct node *node)
{
    if (node->op != &op_transpose ||
        !keeps_element_order(&node->inputs[0]->shape, permutation_of(node)))
        return NULL;
    return compose_reshape(composer, node->inputs[0], node->outputs[0]->shape);
}
