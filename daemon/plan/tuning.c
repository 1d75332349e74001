#include "daemon/plan/tuning.h"

#include <stdlib.h>
#include <xxhash.h>

#include "daemon/graph/graph.h"

static uint64_t add_tensors(uint64_t hash, struct tensor *const *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (tensors[i])
            hash = XXH64(tensors[i]->shape.dims, tensors[i]->shape.rank * sizeof(int64_t),
                         hash + tensors[i]->dtype);
    return hash;
}

uint64_t layer_signature(const struct node *node)
{
    const uint64_t hash = XXH64(node->op->name, strlen(node->op->name), 0);
    return add_tensors(add_tensors(hash, node->inputs, node->input_count), node->outputs,
                       node->output_count);
}

int picks_compare(const void *a, const void *b)
{
    const uint64_t first = ((const struct pick *)a)->layer,
                   second = ((const struct pick *)b)->layer;
    return (first > second) - (first < second);
}

const struct pick *tuning_find(const struct tuning *tuning, uint64_t layer)
{
    return tuning->count ? bsearch(&(struct pick){.layer = layer}, tuning->picks, tuning->count,
                                   sizeof(struct pick), picks_compare)
                         : NULL;
}
