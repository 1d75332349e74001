#include "daemon/import/pipeline/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "daemon/import/model_file.h"
#include "daemon/import/pipeline/feed.h"
#include "daemon/import/pipeline/metadata_reader.h"
#include "daemon/import/pipeline/splice.h"
#include "daemon/ops/camera/pixels.h"
#include "proto/fields.h"

enum { MAX_OBJECTS = 4096, MAX_CROPS = 256 };

struct assembly {
    struct composer composer;
    const Armcld__V1__Pipeline *pipeline;
    struct imported *parts;
    struct detector detector;
    struct tensor *frame, *crops;
    Armcld__V1__FrameParams *view; // of the first model
};

struct objects {
    struct tensor *boxes, *scores, *classes, *positions;
};

static void require(struct assembly *assembly, bool succeeded)
{
    if (!succeeded)
        longjmp(assembly->composer.escape, 1);
}

static struct tensor *add_input(struct assembly *assembly, const char *name,
                                const struct tensor *encoding, struct shape shape)
{
    struct composer *composer = &assembly->composer;
    struct tensor *input = compose_constant(composer, encoding, shape, NULL);
    input->name = name;
    input->shape_is_stated = true;
    require(assembly, graph_add_input(composer->graph, input, composer->status));
    return input;
}

static void add_output(struct assembly *assembly, const char *name, struct tensor *tensor)
{
    tensor->name = name;
    require(assembly,
            graph_add_output(assembly->composer.graph, tensor, assembly->composer.status));
}

static Armcld__V1__FrameParams *new_view(struct assembly *assembly)
{
    const Armcld__V1__FrameParams params = frame_params_of(assembly->pipeline);
    return compose_copy(&assembly->composer, &params, sizeof(params));
}

// ---------------------------------------------------------------- the first model

static struct tensor **add_model(struct assembly *assembly)
{
    struct composer *composer = &assembly->composer;
    const Armcld__V1__Pipeline *pipeline = assembly->pipeline;
    const struct graph *model = assembly->parts->model;
    struct pixels pixels;
    composer->name = "frame";
    assembly->view = new_view(assembly);
    require(assembly, pixels_locate(assembly->view, &pixels, composer->status));
    assembly->frame =
        add_input(assembly, "frame", PLAIN(DTYPE_U8),
                  SHAPE(pipeline->has_frame_bytes ? pipeline->frame_bytes : pixels.padded_bytes));
    if (pipeline->crops)
        assembly->crops = add_input(assembly, "crops", PLAIN(DTYPE_F32), SHAPE(pipeline->crops, 4));

    const struct feed_options options = {"",
                                         pipeline->has_fit,
                                         pipeline->has_colours,
                                         pipeline->fit,
                                         pipeline->colours,
                                         pipeline->mean,
                                         pipeline->std,
                                         pipeline->n_mean,
                                         pipeline->n_std};
    struct tensor **inputs = compose_alloc(composer, model->input_count, sizeof(struct tensor *));
    inputs[0] =
        feed_model(composer, assembly->frame, assembly->crops, assembly->view, model->inputs[0],
                   &assembly->parts->metadata, assembly->parts->detector, &options);
    for (size_t i = 1; i < model->input_count; i++)
        inputs[i] =
            add_input(assembly, model->inputs[i]->name, model->inputs[i], model->inputs[i]->shape);
    return splice_model(composer, model, inputs);
}

// ---------------------------------------------------------------- objects

// Returns the indices of the boxes that NMS keeps, and their scores in `found`.
static struct tensor *decode_yolo(struct assembly *assembly, struct tensor *predictions,
                                  struct objects *found)
{
    struct composer *composer = &assembly->composer;
    const struct detector *detector = &assembly->detector;
    Armcld__V1__YoloParams *decoding = compose_params(composer, &op_decode_yolo);
    SET(*decoding, detector, detector->decoding);
    SET(*decoding, anchors_last, detector->anchors_last);
    decoding->input_size = assembly->view->output_size;
    decoding->n_input_size = 2;
    if (detector->class_count)
        SET(*decoding, num_classes, (int32_t)detector->class_count);
    // Steps this coarse can only hold percentages.
    if (predictions->scale_count && predictions->scales[0] > 0.5F)
        SET(*decoding, score_scale, 0.01F);
    struct tensor *scores = compose_tensor(composer, PLAIN(DTYPE_F32));
    struct tensor *spread_boxes = compose_tensor(composer, scores);
    *found = (struct objects){.boxes = compose_tensor(composer, scores),
                              .scores = compose_tensor(composer, scores),
                              .classes = compose_tensor(composer, PLAIN(DTYPE_S32))};
    compose_node(composer, &op_decode_yolo, decoding, TENSORS(predictions),
                 TENSORS(found->boxes, scores, found->classes, spread_boxes));

    Armcld__V1__SuppressionParams *nms = compose_params(composer, &op_non_max_suppression);
    SET(*nms, max_output_size, assembly->pipeline->max_objects);
    SET(*nms, iou_threshold, assembly->pipeline->iou_threshold);
    SET(*nms, score_threshold, nextafterf(assembly->pipeline->score_threshold, 0));
    struct tensor *indices = compose_tensor(composer, found->classes);
    compose_node(composer, &op_non_max_suppression, nms, TENSORS(spread_boxes, scores),
                 TENSORS(indices, found->scores, compose_tensor(composer, indices)));
    return indices;
}

static Armcld__V1__ObjectParams *new_selection(struct assembly *assembly, int32_t most)
{
    Armcld__V1__ObjectParams *params = compose_params(&assembly->composer, &op_select_objects);
    SET(*params, width, assembly->pipeline->width);
    SET(*params, height, assembly->pipeline->height);
    SET(*params, max_objects, most);
    return params;
}

static struct objects select_objects(struct composer *composer,
                                     const Armcld__V1__ObjectParams *params, struct objects from,
                                     struct tensor *indices, struct tensor *crop)
{
    const struct objects chosen = {
        compose_tensor(composer, PLAIN(DTYPE_F32)), compose_tensor(composer, PLAIN(DTYPE_F32)),
        compose_tensor(composer, PLAIN(DTYPE_S32)), compose_tensor(composer, PLAIN(DTYPE_S32))};
    compose_node(composer, &op_select_objects, params,
                 TENSORS(from.boxes, from.scores, from.classes, indices, crop),
                 TENSORS(chosen.boxes, chosen.scores, chosen.classes, chosen.positions));
    return chosen;
}

static struct objects add_objects(struct assembly *assembly, struct tensor *const *copies)
{
    struct composer *composer = &assembly->composer;
    const struct detector *detector = &assembly->detector;
    const Armcld__V1__FrameParams *view = assembly->view;
    struct tensor *indices = NULL;
    struct objects found = {0};
    composer->name = "objects";
    if (detector->predictions) {
        indices = decode_yolo(assembly, copies[detector->predictions->id], &found);
    } else {
        const int64_t count = tensor_elements(detector->scores);
        found.boxes = compose_reshape(composer, copies[detector->boxes->id], SHAPE(count, 4));
        found.scores = compose_reshape(composer, copies[detector->scores->id], SHAPE(count));
        found.classes = compose_reshape(composer, copies[detector->classes->id], SHAPE(count));
    }
    Armcld__V1__ObjectParams *params = new_selection(assembly, assembly->pipeline->max_objects);
    SET(*params, score_threshold, assembly->pipeline->score_threshold);
    SET(*params, ssd_boxes, detector->kind == DETECTOR(SSD));
    SET(*params, fit, view->fit);
    params->crop = view->crop;
    params->n_crop = view->n_crop;
    params->input_size = view->output_size;
    params->n_input_size = view->n_output_size;
    const struct objects objects =
        select_objects(composer, params, found, indices, assembly->crops);
    add_output(assembly, "boxes", objects.boxes);
    add_output(assembly, "scores", objects.scores);
    add_output(assembly, "classes", objects.classes);
    return objects;
}

// ---------------------------------------------------------------- the classifier

static bool holds_probabilities(const struct tensor *scores)
{
    while (written_by(scores, &op_reshape) || written_by(scores, &op_squeeze) ||
           written_by(scores, &op_quantize) || written_by(scores, &op_dequantize) ||
           written_by(scores, &op_cast) || written_by(scores, &op_all_rows))
        scores = scores->writer->inputs[0];
    return written_by(scores, &op_softmax) || written_by(scores, &op_logistic);
}

static void add_best_class(struct assembly *assembly, struct tensor *scores,
                           struct tensor *positions)
{
    struct composer *composer = &assembly->composer;
    const int64_t batch = positions->shape.dims[0], classes = tensor_elements(scores) / batch;
    bool is_list = false;
    for (int axis = 1; axis < scores->shape.rank; axis++)
        is_list |= scores->shape.dims[axis] == classes;
    if (!is_list || scores->shape.dims[0] != batch)
        compose_fail(composer, STATUS_OUTPUT_SHAPE,
                     "output '%s' has shape %s; it must be one list of scores for each of %" PRId64
                     " pictures",
                     scores->name, shape_text(&scores->shape).text, batch);
    const bool is_finished = holds_probabilities(scores);
    scores = compose_reshape(composer, scores, SHAPE(batch, classes));
    if (!scores->rows) {
        struct tensor *count;
        with_all_rows(composer, positions, &count);
        scores = compose(composer, &op_first_rows, NULL, NULL, TENSORS(scores, count));
    }
    if (scores->dtype != DTYPE_F32)
        scores = compose(composer, scores->scale_count ? &op_dequantize : &op_cast, NULL,
                         PLAIN(DTYPE_F32), TENSORS(scores));
    if (!is_finished)
        scores = compose(composer, classes > 1 ? &op_softmax : &op_logistic, NULL, NULL,
                         TENSORS(scores));
    Armcld__V1__MeanParams *along_classes = compose_params(composer, &op_reduce_max);
    along_classes->axes = compose_ints(composer, (int64_t[]){1}, 1);
    along_classes->n_axes = 1;
    add_output(assembly, "classified", positions);
    add_output(assembly, "kind_scores",
               compose(composer, &op_reduce_max, along_classes, NULL, TENSORS(scores)));
    add_output(assembly, "kinds",
               compose(composer, &op_arg_max, NULL, PLAIN(DTYPE_S32), TENSORS(scores)));
}

static void choose_classes(struct assembly *assembly, Armcld__V1__ObjectParams *params)
{
    const Armcld__V1__Pipeline *pipeline = assembly->pipeline;
    const struct metadata *metadata = &assembly->parts->metadata;
    params->classes = compose_alloc(
        &assembly->composer, pipeline->n_classify + pipeline->n_classify_labels, sizeof(int32_t));
    for (size_t i = 0; i < pipeline->n_classify; i++)
        params->classes[params->n_classes++] = pipeline->classify[i];
    for (size_t i = 0; i < pipeline->n_classify_labels; i++) {
        const char *label = pipeline->classify_labels[i];
        size_t number = 0;
        while (number < metadata->label_count && strcasecmp(metadata->labels[number], label) != 0)
            number++;
        if (number == metadata->label_count)
            compose_fail(&assembly->composer, STATUS_PARAM,
                         "'%.80s' is to be classified, but it is not among the detector's own %zu "
                         "labels; give the class by its number",
                         label, metadata->label_count);
        params->classes[params->n_classes++] = (int32_t)number;
    }
}

static void add_classifier(struct assembly *assembly, struct objects objects)
{
    struct composer *composer = &assembly->composer;
    const Armcld__V1__Pipeline *pipeline = assembly->pipeline;
    const struct graph *model = assembly->parts->classifier;
    composer->name = "classifier";
    if (model->input_count != 1)
        compose_fail(composer, STATUS_MODEL, "it has %zu inputs; it must have one",
                     model->input_count);
    Armcld__V1__ObjectParams *params = new_selection(assembly, pipeline->max_classified);
    choose_classes(assembly, params);
    const struct objects chosen = select_objects(composer, params, objects, NULL, NULL);
    const struct feed_options options = {"classifier_",
                                         pipeline->has_classifier_fit,
                                         pipeline->has_classifier_colours,
                                         pipeline->classifier_fit,
                                         pipeline->classifier_colours,
                                         pipeline->classifier_mean,
                                         pipeline->classifier_std,
                                         pipeline->n_classifier_mean,
                                         pipeline->n_classifier_std};
    struct tensor *input =
        feed_model(composer, assembly->frame, chosen.boxes, new_view(assembly), model->inputs[0],
                   &assembly->parts->classifier_metadata, DETECTOR(AUTO), &options);
    struct tensor *const *copies = splice_model(composer, model, &input);
    add_best_class(assembly, copies[model->outputs[0]->id], chosen.positions);
}

// ---------------------------------------------------------------- the whole

static bool assemble(struct assembly *assembly)
{
    struct composer *composer = &assembly->composer;
    if (setjmp(composer->escape))
        return false;
    const struct graph *model = assembly->parts->model;
    struct tensor **copies = add_model(assembly);
    if (assembly->pipeline->has_detector) {
        const struct objects objects = add_objects(assembly, copies);
        if (assembly->parts->classifier)
            add_classifier(assembly, objects);
    } else {
        for (size_t i = 0; i < model->output_count; i++)
            add_output(assembly, model->outputs[i]->name, copies[model->outputs[i]->id]);
    }
    struct graph *graph = composer->graph;
    graph_drop_unused(graph);
    return (int64_t)graph->node_ids <= graph->limits.nodes ||
           status_fail(composer->status, STATUS_LIMIT,
                       "the pipeline has %zu nodes; the limit graph_nodes is %" PRId64,
                       graph->node_ids, graph->limits.nodes);
}

static bool require_within(const char *name, double value, double low, double high,
                           struct status *status)
{
    return (value >= low && value <= high) ||
           status_fail(status, STATUS_PARAM, "%s is %g; it must be from %g to %g", name, value, low,
                       high);
}

static bool check_pipeline(const Armcld__V1__Pipeline *pipeline, bool has_classifier,
                           struct status *status)
{
    if (has_classifier && !pipeline->has_detector)
        return status_fail(status, STATUS_PARAM,
                           "there is a classifier, but the option detector is not set");
    return require_within("crops", pipeline->crops, 0, pipeline->has_detector ? 1 : MAX_CROPS,
                          status) &&
           require_within("frame_bytes", pipeline->frame_bytes, 0, INT32_MAX, status) &&
           require_within("score_threshold", pipeline->score_threshold, 0, INFINITY, status) &&
           require_within("iou_threshold", pipeline->iou_threshold, 0, 1, status) &&
           require_within("max_objects", pipeline->max_objects, 1, MAX_OBJECTS, status) &&
           require_within("max_classified", pipeline->max_classified, 1, MAX_CROPS, status);
}

// SSD's classes leave out the background, which some label files have.
static void adopt_detector(struct imported *imported, const struct detector *detector)
{
    struct metadata *metadata = &imported->metadata;
    imported->detector = detector->kind;
    imported->class_count = detector->class_count;
    if (detector->kind == DETECTOR(SSD) &&
        (int64_t)metadata->label_count == detector->class_count + 1) {
        metadata->labels++;
        metadata->label_count--;
    }
}

static bool import_classifier(struct model_bytes file, int32_t batch,
                              const struct graph_limits *limits, struct imported *imported,
                              struct status *status)
{
    const struct import_options options = {.batch_size = (uint32_t)batch};
    // One whose batch is fixed is widened as it is copied.
    imported->classifier =
        model_import(file.bytes, file.size, &options, limits, status)
            ?: model_import(file.bytes, file.size,
                            &(struct import_options){.open_batch_is_one = true}, limits, status);
    if (imported->classifier && metadata_read(file.bytes, file.size, &imported->pool,
                                              &imported->classifier_metadata, status))
        return true;
    status_prefix(status, "the classifier: ");
    return false;
}

bool pipeline_import(struct model_bytes model, struct model_bytes classifier,
                     const struct import_options *options, const Armcld__V1__Pipeline *pipeline,
                     const struct graph_limits *limits, struct imported *imported,
                     struct status *status)
{
    *imported = (struct imported){0};
    struct import_options first = *options;
    if (pipeline) {
        if (!check_pipeline(pipeline, classifier.bytes, status))
            return false;
        first.open_batch_is_one = true;
        first.batch_size = first.batch_size ?: pipeline->crops > 1 ? (uint32_t)pipeline->crops : 0;
    }
    if (!(imported->model = model_import(model.bytes, model.size, &first, limits, status)))
        return false;

    // Without a pipeline these only describe the model, which runs whatever they find.
    struct status ignored;
    struct assembly assembly = {.pipeline = pipeline, .parts = imported};
    if (!metadata_read(model.bytes, model.size, &imported->pool, &imported->metadata,
                       pipeline ? status : &ignored) &&
        pipeline)
        return false;
    const bool wants_objects = pipeline && pipeline->has_detector;
    if (detector_find(imported->model, &imported->metadata,
                      pipeline ? pipeline->detector : DETECTOR(AUTO), &assembly.detector,
                      wants_objects ? status : &ignored))
        adopt_detector(imported, &assembly.detector);
    else if (wants_objects)
        return false;
    if (!pipeline) {
        imported->graph = imported->model;
        return true;
    }
    if (!imported->model->input_count)
        return status_fail(status, STATUS_MODEL, "the model has no input for the frame");
    if ((classifier.bytes &&
         !import_classifier(classifier, pipeline->max_classified, limits, imported, status)) ||
        !(imported->graph = graph_new(limits, status)))
        return false;
    assembly.composer = (struct composer){.graph = imported->graph, .status = status};
    return assemble(&assembly);
}

void imported_free(struct imported *imported)
{
    if (imported->graph != imported->model)
        graph_free(imported->graph);
    graph_free(imported->model);
    graph_free(imported->classifier);
    pool_free(&imported->pool);
}
