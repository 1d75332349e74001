#include "client/cli/output.h"

#include <math.h>
#include <string.h>

struct output output_at(const struct findings *findings, size_t index)
{
    const armcld_tensor *tensor = armcld_run_output(findings->run, index);
    return (struct output){array_of_tensor(tensor),
                           armcld_tensor_scale_count(tensor) ? armcld_tensor_scales(tensor)[0] : 1,
                           armcld_tensor_zero_point(tensor)};
}

double output_value(const struct output *output, size_t index)
{
    return (array_get(&output->array, index) - output->zero_point) * output->scale;
}

bool holds_class_numbers(const struct output *output)
{
    return output->array.dtype == ARMCLD_S32 || output->array.dtype == ARMCLD_S64;
}

bool model_has(const armcld_model *model, const char *op)
{
    const char *name;
    for (size_t i = 0; (name = armcld_model_operator(model, i, NULL)); i++)
        if (strcmp(name, op) == 0)
            return true;
    return false;
}

int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    const double x = isnan(a->score) ? -INFINITY : a->score,
                 y = isnan(b->score) ? -INFINITY : b->score;
    return x != y ? (x < y) - (x > y) : (a->index > b->index) - (a->index < b->index);
}
