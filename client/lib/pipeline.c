// The options that make a model take frames and give objects, and what comes back of them.
#include <stdlib.h>
#include <string.h>

#include "client/lib/model.h"

enum { OUT_BOXES, OUT_SCORES, OUT_CLASSES, OUT_CLASSIFIED, OUT_KIND_SCORES, OUT_KINDS };

static Armcld__V1__Pipeline *pipeline_of(armcld_graph *graph)
{
    if (!graph || graph->failure.code)
        return NULL;
    Armcld__V1__Pipeline **pipeline = &graph->options->pipeline;
    if (!*pipeline)
        *pipeline = graph_new_message(graph, &armcld__v1__pipeline__descriptor, sizeof **pipeline);
    return *pipeline;
}

// The options are set as a node's parameters are.
static armcld_node *as_node(armcld_graph *graph, armcld_node *node)
{
    Armcld__V1__Pipeline *pipeline = pipeline_of(graph);
    *node = (armcld_node){.graph = graph, .op = "pipeline", .params = (ProtobufCMessage *)pipeline};
    return pipeline ? node : NULL;
}

void armcld_graph_set_numbers(armcld_graph *graph, const char *option, size_t count,
                              const double *values)
{
    armcld_node node;
    if (as_node(graph, &node) &&
        (!strcmp(option, "classifier_bytes") || !strcmp(option, "classifier_name") ||
         !strcmp(option, "classify_labels")))
        failure_set(&graph->failure, ARMCLD_ERROR_USAGE, "%s has a function of its own", option);
    armcld_node_set_floats(as_node(graph, &node), option, count, values);
}

void armcld_graph_set_number(armcld_graph *graph, const char *option, double value)
{
    armcld_graph_set_numbers(graph, option, 1, &value);
}

void armcld_graph_set_choice(armcld_graph *graph, const char *option, const char *value)
{
    armcld_node node;
    armcld_node_set_enum(as_node(graph, &node), option, value);
}

void armcld_graph_set_frame(armcld_graph *graph, const char *pixel_format, int width, int height)
{
    armcld_graph_set_choice(graph, "pixel_format", pixel_format);
    armcld_graph_set_number(graph, "width", width);
    armcld_graph_set_number(graph, "height", height);
}

void armcld_graph_find_objects(armcld_graph *graph, const char *detector)
{
    armcld_graph_set_choice(graph, "detector", detector ? detector : "auto");
}

void armcld_graph_set_classifier(armcld_graph *graph, const armcld_graph *classifier)
{
    Armcld__V1__Pipeline *pipeline = pipeline_of(graph);
    if (!pipeline)
        return;
    const armcld_error error = armcld_graph_error(classifier);
    if (error) {
        failure_set(&graph->failure, error, "the classifier: %s", armcld_last_error());
        return;
    }
    if (classifier == graph || classifier->format != ARMCLD_FORMAT_MODEL ||
        classifier->options->pipeline || (!classifier->size && !classifier->model_name)) {
        failure_set(&graph->failure, ARMCLD_ERROR_USAGE,
                    "a classifier must be another model, not empty, with no frame of its own");
        return;
    }
    const size_t own = graph->size - (size_t)pipeline->classifier_bytes;
    uint8_t *both = graph_check_memory(graph, realloc(graph->bytes, own + classifier->size + 1));
    if (!both)
        return;
    if (classifier->size)
        memcpy(both + own, classifier->bytes, classifier->size);
    graph->bytes = both;
    graph->size = own + classifier->size;
    pipeline->has_classifier_bytes = true;
    pipeline->classifier_bytes = classifier->size;
    free(pipeline->classifier_name);
    pipeline->classifier_name = graph_copy_text(graph, classifier->model_name);
}

void armcld_graph_classify_label(armcld_graph *graph, const char *label)
{
    Armcld__V1__Pipeline *pipeline = pipeline_of(graph);
    char *copy = pipeline ? graph_copy_text(graph, label) : NULL;
    if (copy && !graph_append(graph, &pipeline->classify_labels, &pipeline->n_classify_labels,
                              &copy, sizeof copy))
        free(copy);
}

static const Armcld__V1__Metadata *metadata_of(const armcld_model *model)
{
    static const Armcld__V1__Metadata none = ARMCLD__V1__METADATA__INIT;
    return model->info->metadata ? model->info->metadata : &none;
}

const char *armcld_model_label(const armcld_model *model, size_t index)
{
    return index < metadata_of(model)->n_labels ? metadata_of(model)->labels[index] : NULL;
}

const char *armcld_model_detector(const armcld_model *model, size_t *classes)
{
    static const char *const names[] = {NULL,     "ssd",    "faster_rcnn", "yolov5",
                                        "yolov8", "yolo11", "yolox"};
    const size_t kind = (size_t)metadata_of(model)->detector;
    if (classes)
        *classes = metadata_of(model)->classes;
    return kind < sizeof names / sizeof *names ? names[kind] : NULL;
}

bool armcld_model_normalisation(const armcld_model *model, size_t channel, float *mean, float *std)
{
    const Armcld__V1__Metadata *metadata = metadata_of(model);
    if (!metadata->n_mean || !metadata->n_std)
        return false;
    *mean = metadata->mean[channel < metadata->n_mean ? channel : 0];
    *std = metadata->std[channel < metadata->n_std ? channel : 0];
    return true;
}

// An output in a region may lie at any alignment.
static bool read_row(const armcld_run *run, size_t output, size_t row, void *into, size_t size)
{
    const armcld_tensor *tensor = armcld_run_output(run, output);
    if (!tensor || row >= armcld_tensor_bytes(tensor) / size)
        return false;
    memcpy(into, (const char *)armcld_tensor_data(tensor) + row * size, size);
    return true;
}

static const char *label_among(char *const *labels, size_t count, int32_t index)
{
    return index >= 0 && (size_t)index < count && *labels[index] ? labels[index] : NULL;
}

bool armcld_run_object(const armcld_run *run, size_t index, armcld_object *result, size_t size)
{
    const armcld_model *model = run_model(run);
    const Armcld__V1__Metadata *metadata = metadata_of(model);
    armcld_object object = {.kind = -1};
    float box[4];
    if (!model->gives_objects || !read_row(run, OUT_BOXES, index, box, sizeof box) ||
        !read_row(run, OUT_SCORES, index, &object.score, sizeof object.score) ||
        !read_row(run, OUT_CLASSES, index, &object.class_id, sizeof object.class_id))
        return false;
    object.left = box[0];
    object.top = box[1];
    object.right = box[2];
    object.bottom = box[3];
    int32_t position;
    for (size_t row = 0; read_row(run, OUT_CLASSIFIED, row, &position, sizeof position); row++) {
        if ((size_t)position == index) {
            read_row(run, OUT_KINDS, row, &object.kind, sizeof object.kind);
            read_row(run, OUT_KIND_SCORES, row, &object.kind_score, sizeof object.kind_score);
        }
    }
    object.label = label_among(metadata->labels, metadata->n_labels, object.class_id);
    object.kind_label = label_among(metadata->kind_labels, metadata->n_kind_labels, object.kind);
    memset(result, 0, size);
    memcpy(result, &object, size < sizeof object ? size : sizeof object);
    return true;
}
