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

const ProtobufCMessageDescriptor *op_params_type(const struct op *op)
{
    return protobuf_c_message_descriptor_get_field_by_name(&armcld__v1__node__descriptor, op->name)
        ->descriptor;
}
