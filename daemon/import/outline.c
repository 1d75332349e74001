#include "daemon/import/outline.h"

#include <string.h>

void outline_count(struct outline *outline, const char *name)
{
    size_t at = 0;
    while (at < outline->operator_count && strcmp(outline->operators[at].name, name) != 0)
        at++;
    if (at == MAX_OUTLINED_OPERATORS)
        return;
    outline->operator_count += at == outline->operator_count;
    outline->operators[at].name = name;
    outline->operators[at].count++;
}
