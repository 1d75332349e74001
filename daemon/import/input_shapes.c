#include "daemon/import/input_shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct shape_text open_shape_text(const struct tensor *input)
{
    struct shape_text out = {"["};
    size_t length = 1;
    for (int axis = 0; axis < input->shape.rank; axis++) {
        char size[24] = "?";
        if (!(input->open_axes >> axis & 1))
            snprintf(size, sizeof(size), "%" PRId64, input->shape.dims[axis]);
        length += (size_t)snprintf(out.text + length, sizeof(out.text) - length, "%s%s",
                                   axis ? "," : "", size);
    }
    out.text[length] = ']';
    return out;
}

static struct tensor *find_input(struct tensor *const *inputs, size_t count,
                                 const struct input_shape *wanted, struct status *status)
{
    if (!wanted->name && wanted->index < count)
        return inputs[wanted->index];
    if (!wanted->name) {
        status_set(status, STATUS_PARAM,
                   "a shape is given for input %" PRIu32 "; the model has %zu inputs, from 0",
                   wanted->index, count);
        return NULL;
    }
    char names[512] = "";
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(inputs[i]->name, wanted->name))
            return inputs[i];
        const size_t length = strlen(names);
        snprintf(names + length, sizeof(names) - length, "%s'%s'", i ? ", " : "", inputs[i]->name);
    }
    status_set(status, STATUS_PARAM, "a shape is given for '%.160s'; the model's inputs are %s",
               wanted->name, names);
    return NULL;
}

static bool fits(const struct tensor *input, const struct shape *wanted)
{
    for (int axis = 0; axis < wanted->rank; axis++)
        if (input->open_axes >> axis & 1 ? wanted->dims[axis] < 1
                                         : wanted->dims[axis] != input->shape.dims[axis])
            return false;
    return wanted->rank == input->shape.rank || input->open_axes == ANY_SHAPE;
}

bool set_input_shapes(struct tensor *const *inputs, size_t count,
                      const struct import_options *options, struct status *status)
{
    for (size_t i = 0; i < options->input_shape_count; i++) {
        const struct input_shape *wanted = &options->input_shapes[i];
        struct tensor *input = find_input(inputs, count, wanted, status);
        if (!input)
            return false;
        if (input->shape_is_stated)
            return status_fail(status, STATUS_PARAM,
                               "two shapes are given for input '%s'; it takes one", input->name);
        if (!fits(input, &wanted->shape))
            return status_fail(status, STATUS_INPUT_SHAPE,
                               "input '%s' cannot have shape %s: the model has %s, where only a ? "
                               "is open, to sizes from 1",
                               input->name, shape_text(&wanted->shape).text,
                               open_shape_text(input).text);
        input->shape = wanted->shape;
        input->shape_is_stated = true;
    }
    return true;
}
