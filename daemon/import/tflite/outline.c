// Reads a model's ports and counts its operators, and translates nothing.
#include "daemon/import/tflite/inputs.h"
#include "daemon/import/tflite/model.h"
#include "daemon/import/tflite/tflite.h"

static void count_operator(struct importer *importer, struct operator_code code, void *context)
{
    (void)importer;
    outline_count(context, code.name);
}

static struct tensor **read_ports(struct importer *importer, struct vector indices, bool are_inputs)
{
    struct tensor **ports = import_alloc(importer, indices.count, sizeof(struct tensor *));
    for (size_t i = 0; i < indices.count; i++) {
        struct model_tensor *tensor = import_tensor(importer, indices, i);
        ports[i] = &tensor->description;
        if (are_inputs)
            ports[i]->open_axes = open_axes_of(tensor);
    }
    return ports;
}

static bool try_outline(struct importer *importer, struct outline *outline)
{
    if (setjmp(importer->reader.escape))
        return false;
    const struct model_file model = open_model(importer);
    struct graph *graph = importer->graph;
    graph->inputs = read_ports(importer, model.inputs, true);
    graph->input_count = model.inputs.count;
    graph->outputs = read_ports(importer, model.outputs, false);
    graph->output_count = model.outputs.count;
    visit_operators(importer, &model, 0, count_operator, outline);
    return graph->input_count <= MAX_GRAPH_PORTS && graph->output_count <= MAX_GRAPH_PORTS;
}

bool tflite_outline(const uint8_t *file, size_t size, struct outline *outline)
{
    struct importer importer;
    struct status status;
    *outline = (struct outline){0};
    if (!importer_init(&importer, file, size, &(struct graph_limits){0}, &status))
        return false;
    outline->graph = importer.graph;
    return try_outline(&importer, outline);
}
