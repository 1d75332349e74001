#include "daemon/targets/table.h"

#define DECLARE(name) extern const struct variant variant_##name;
VARIANTS(DECLARE)

#define ADDRESS(name) [VARIANT_##name] = &variant_##name,
const struct variant *const variants[VARIANT_END] = {VARIANTS(ADDRESS)};

variant_id variant_find(const char *name)
{
    for (variant_id id = 1; id < VARIANT_END; id++)
        if (!strcmp(variants[id]->name, name))
            return id;
    return NO_VARIANT;
}
