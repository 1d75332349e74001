#include "daemon/import/tflite/inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

unsigned open_axes_of(const struct model_tensor *tensor)
{
    const struct vector signature = table_vector(tensor->table, TENSOR_SHAPE_SIGNATURE, 4);
    unsigned axes = 0;
    for (size_t i = 0; i < signature.count && i < (size_t)tensor->description.shape.rank; i++)
        axes |= (unsigned)(vector_integer(signature, i) < 0) << i;
    return axes;
}

// Such as "[1,?,?,3]".
static struct shape_text signature_text(const struct model_tensor *tensor)
{
    const struct shape *shape = &tensor->description.shape;
    struct shape_text out = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        char size[24] = "?";
        if (!(open_axes_of(tensor) >> axis & 1))
            snprintf(size, sizeof(size), "%" PRId64, shape->dims[axis]);
        length += (size_t)snprintf(out.text + length, sizeof(out.text) - length, "%s%s",
                                   axis ? "," : "", size);
    }
    out.text[length] = ']';
    return out;
}

static size_t find_input(struct importer *importer, struct vector indices,
                         const struct input_shape *wanted)
{
    if (!wanted->name && wanted->index >= indices.count)
        reader_fail(&importer->reader, STATUS_PARAM,
                    "a shape is given for input %" PRIu32 "; the model has %zu inputs, from 0",
                    wanted->index, indices.count);
    if (!wanted->name)
        return wanted->index;
    char names[512] = "";
    for (size_t i = 0; i < indices.count; i++) {
        const char *name = import_tensor(importer, indices, i)->description.name;
        if (!strcmp(name, wanted->name))
            return i;
        const size_t length = strlen(names);
        snprintf(names + length, sizeof(names) - length, "%s'%s'", i ? ", " : "", name);
    }
    reader_fail(&importer->reader, STATUS_PARAM,
                "a shape is given for '%.160s'; the model's inputs are %s", wanted->name, names);
}

static void require_fit(struct importer *importer, const struct model_tensor *tensor,
                        const struct shape *wanted)
{
    const struct shape *stored = &tensor->description.shape;
    bool fits = wanted->rank == stored->rank;
    for (int axis = 0; fits && axis < stored->rank; axis++)
        fits = wanted->dims[axis] == stored->dims[axis] ||
               (wanted->dims[axis] > 0 && (open_axes_of(tensor) >> axis & 1));
    if (!fits)
        reader_fail(&importer->reader, STATUS_INPUT_SHAPE,
                    "input '%s' cannot have shape %s: the model has %s, where only a ? is open, to "
                    "sizes from 1",
                    tensor->description.name, shape_text(wanted).text, signature_text(tensor).text);
}

static void set_shapes(struct importer *importer, struct vector indices,
                       const struct import_options *options)
{
    for (size_t i = 0; i < options->input_shape_count; i++) {
        const struct input_shape *wanted = &options->input_shapes[i];
        struct model_tensor *tensor =
            import_tensor(importer, indices, find_input(importer, indices, wanted));
        if (tensor->description.shape_is_stated)
            reader_fail(&importer->reader, STATUS_PARAM,
                        "two shapes are given for input '%s'; it takes one",
                        tensor->description.name);
        require_fit(importer, tensor, &wanted->shape);
        tensor->description.shape = wanted->shape;
        tensor->description.shape_is_stated = true;
    }
}

// A model that reads its own shapes follows an open batch by itself. Any other is rewritten,
// operator by operator, since even one with an open batch may hold the old size in a constant.
static void set_batch(struct importer *importer, struct vector indices, uint32_t batch_size)
{
    bool follows = importer->reads_shapes;
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        const struct shape *shape = &tensor->description.shape;
        if (!importer->model_batch && shape->rank > 0) {
            importer->model_batch = shape->dims[0];
            importer->batch = batch_size ? batch_size : shape->dims[0];
        }
        tensor->is_batched = importer->batch != importer->model_batch && importer->model_batch &&
                             shape->rank > 0 && shape->dims[0] == importer->model_batch;
        follows &= !tensor->is_batched || (open_axes_of(tensor) & 1);
    }
    if (batch_size > 1 && !importer->model_batch)
        reader_fail(&importer->reader, STATUS_PARAM,
                    "batch size %" PRIu32 " cannot be set: no input of the model has a batch axis",
                    batch_size);
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        if (tensor->is_batched)
            tensor->description.shape.dims[0] = importer->batch;
        tensor->is_batched &= !follows;
    }
}

static bool lacks_sizes(const struct model_tensor *tensor)
{
    // An open batch is usual, and its stored 1 is a size that works.
    const unsigned open = open_axes_of(tensor) & (tensor->description.shape.rank > 1 ? ~1U : ~0U);
    return open && !tensor->description.shape_is_stated;
}

void import_inputs(struct importer *importer, struct vector indices,
                   const struct import_options *options)
{
    if (indices.count > MAX_GRAPH_PORTS)
        reader_fail(&importer->reader, STATUS_LIMIT, "the model has %zu inputs; the limit is %d",
                    indices.count, MAX_GRAPH_PORTS);
    set_shapes(importer, indices, options);
    set_batch(importer, indices, options->batch_size);
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        if (tensor->obstacle)
            import_unsupported(importer, "inputs that are %s", tensor->obstacle);
        if (lacks_sizes(tensor) && !importer->advice)
            importer->advice = import_printf(
                importer,
                "input '%s' is %s and was taken as %s: set its open sizes with the load option "
                "input_shapes, or --input-shape",
                tensor->description.name, signature_text(tensor).text,
                shape_text(&tensor->description.shape).text);
        tensor->is_computed = tensor->description.shape_is_stated = true;
        struct tensor *input = graph_tensor(importer, tensor);
        if (input && graph_add_input(importer->graph, input, &importer->refusal))
            input->open_axes = open_axes_of(tensor);
    }
}
