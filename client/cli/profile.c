#include "client/cli/profile.h"

#include <math.h>

#include "client/cli/text.h"

static double device_us(const json_t *dispatch)
{
    return json_number_value(json_object_get(dispatch, "device_us"));
}

void profile_add(json_t *profile, const armcld_run *run, long runs_before)
{
    const char *node, *kernel;
    uint64_t device_ns;
    for (size_t i = 0; armcld_run_dispatch(run, i, &node, &kernel, &device_ns); i++) {
        if (i == json_array_size(profile))
            json_array_append_new(profile, json_pack("{so so}", "node", text_to_json(node),
                                                     "kernel", text_to_json(kernel)));
        json_t *dispatch = json_array_get(profile, i);
        const double sum = device_us(dispatch) * (double)runs_before + (double)device_ns / 1e3;
        json_object_set_new(dispatch, "device_us",
                            json_real(round(sum / (double)(runs_before + 1) * 1e3) / 1e3));
    }
}

void profile_print(const json_t *profile)
{
    const size_t count = json_array_size(profile);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += device_us(json_array_get(profile, i));
    printf("\n%4s %11s %6s  %-28s %s\n", "#", "device us", "share", "kernel", "node");
    for (size_t i = 0; i < count; i++) {
        const json_t *dispatch = json_array_get(profile, i);
        printf("%4zu %11.1f %5.1f%%  ", i, device_us(dispatch),
               total > 0 ? 100 * device_us(dispatch) / total : 0);
        text_print(stdout, json_string_value(json_object_get(dispatch, "kernel")), 28);
        putchar(' ');
        text_print(stdout, json_string_value(json_object_get(dispatch, "node")), 0);
        putchar('\n');
    }
    printf("%4s %11.1f\n", "all", total);
}
