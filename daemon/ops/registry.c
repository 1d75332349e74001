#include "daemon/ops/registry.h"

#include <string.h>

#define ADDRESS(name) &op_##name,
static const struct op *const operators[] = {OPERATORS(ADDRESS)};

const struct op *op_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (!strcmp(operators[i]->name, name))
            return operators[i];
    return NULL;
}
