#include "daemon/import/tflite/inputs.h"

#include <inttypes.h>

#include "daemon/import/input_shapes.h"

unsigned open_axes_of(const struct model_tensor *tensor)
{
    const struct vector signature = table_vector(tensor->table, TENSOR_SHAPE_SIGNATURE, 4);
    unsigned axes = 0;
    for (size_t i = 0; i < signature.count && i < (size_t)tensor->description.shape.rank; i++)
        axes |= (unsigned)(vector_integer(signature, i) < 0) << i;
    return axes;
}

static void set_shapes(struct importer *importer, struct vector indices,
                       const struct import_options *options)
{
    struct tensor **inputs = import_alloc(importer, indices.count, sizeof(struct tensor *));
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        inputs[i] = &tensor->description;
        inputs[i]->open_axes = open_axes_of(tensor);
    }
    struct status status;
    if (!set_input_shapes(inputs, indices.count, options, &status))
        reader_fail(&importer->reader, status.code, "%s", status.message);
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
                tensor->description.name, open_shape_text(&tensor->description).text,
                shape_text(&tensor->description.shape).text);
        tensor->is_computed = tensor->description.shape_is_stated = true;
        struct tensor *input = graph_tensor(importer, tensor);
        if (input && graph_add_input(importer->graph, input, &importer->refusal))
            input->open_axes = open_axes_of(tensor);
    }
}
