#include "daemon/worker/driver/gpu_names.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/base/util.h"

static unsigned mali_architecture(const char *model)
{
    static const struct {
        unsigned architecture, numbers[4];
    } known[] = {
        {6, {71, 72}},    {7, {31, 51, 52, 76}}, {9, {57, 68, 77, 78}}, {10, {310, 510, 610, 710}},
        {11, {615, 715}}, {12, {620, 720}},      {13, {625, 725, 925}}};
    const unsigned long number = model[0] == 'G' ? strtoul(model + 1, NULL, 10) : 0;
    for (size_t i = 0; number && i < COUNT_OF(known); i++)
        for (size_t j = 0; j < COUNT_OF(known[i].numbers); j++)
            if (known[i].numbers[j] == number)
                return known[i].architecture;
    return 0;
}

// The first number of three digits.
static unsigned adreno_number(const char *text)
{
    for (char *end; text && (text = strpbrk(text, "123456789")); text = end) {
        const unsigned long number = strtoul(text, &end, 10);
        if (end - text == 3)
            return (unsigned)number;
    }
    return 0;
}

struct gpu gpu_named(const char *name, const char *version)
{
    const char *model = strstr(name, "Mali-") ?: strstr(name, "Immortalis-");
    if (model)
        return (struct gpu){GPU_MALI, mali_architecture(strchr(model, '-') + 1)};
    if (strstr(name, "Adreno") || (!strncmp(name, "FD", 2) && adreno_number(name)))
        return (struct gpu){GPU_ADRENO,
                            adreno_number(name) ?: adreno_number(strstr(version, "Adreno"))};
    return (struct gpu){GPU_OTHER, 0};
}
