#include "daemon/import/pipeline/detector.h"

#include <stdio.h>
#include <string.h>

#include "daemon/ops/camera/decode_yolo.h"
#include "daemon/ops/registry.h"

enum { V5_ANCHORS_PER_CELL = 3, BOX_VALUES = 4, FINEST_STRIDE = 4, USUAL_STRIDE = 8 };

static const struct node *find_node(const struct graph *model, const struct op *op)
{
    FOR_EACH_NODE (node, model)
        if (node->op == op)
            return node;
    return NULL;
}

// The model's own outputs come in another order from each version of TensorFlow.
static bool find_ssd(const struct graph *model, struct detector *detector)
{
    const struct node *node = find_node(model, &op_detection_postprocess);
    if (!node)
        return false;
    *detector = (struct detector){
        .kind = DETECTOR(SSD),
        .boxes = node->outputs[0],
        .classes = node->outputs[1],
        .scores = node->outputs[2],
        .class_count = ((const Armcld__V1__DetectionParams *)node->params)->num_classes};
    return true;
}

static bool find_faster_rcnn(const struct graph *model, struct detector *detector)
{
    *detector = (struct detector){.kind = DETECTOR(FASTER_RCNN)};
    for (size_t i = 0; model->output_count == 3 && i < 3; i++) {
        struct tensor *output = model->outputs[i];
        const struct shape *shape = &output->shape;
        if (output->dtype == DTYPE_F32 && shape->rank == 2 && shape->dims[1] == BOX_VALUES)
            detector->boxes = output;
        else if (output->dtype == DTYPE_F32 && shape->rank == 1)
            detector->scores = output;
        else if (dtype_in(output->dtype, DTYPE_BIT(S32) | DTYPE_BIT(S64)) && shape->rank == 1)
            detector->classes = output;
    }
    return detector->boxes && detector->scores && detector->classes &&
           shape_equal(&detector->scores->shape, &detector->classes->shape) &&
           detector->boxes->shape.dims[0] == detector->scores->shape.dims[0];
}

// Whether its first values, which are boxes, come straight from a convolution.
static bool is_undecoded(const struct tensor *tensor)
{
    static const struct op *const movers[] = {&op_reshape,       &op_squeeze,  &op_transpose,
                                              &op_concatenation, &op_quantize, &op_dequantize,
                                              &op_strided_slice};
    for (bool is_moved = true; is_moved && tensor->writer; tensor = tensor->writer->inputs[0]) {
        if (tensor->writer->op == &op_conv2d)
            return true;
        is_moved = false;
        for (size_t i = 0; i < COUNT_OF(movers); i++)
            is_moved |= tensor->writer->op == movers[i];
    }
    return false;
}

static bool has_cells(const struct picture *input, int64_t anchors, int64_t per_cell)
{
    return anchors % per_cell == 0 &&
           (yolo_has_cells(input->height, input->width, USUAL_STRIDE, anchors / per_cell) ||
            yolo_has_cells(input->height, input->width, FINEST_STRIDE, anchors / per_cell));
}

static Armcld__V1__Detector yolo_kind(const struct graph *model, const struct metadata *metadata,
                                      const struct picture *input, const struct detector *detector)
{
    const int64_t *dims = detector->predictions->shape.dims;
    const int64_t anchors = dims[1 + detector->anchors_last];
    const int64_t values = dims[2 - detector->anchors_last];
    if (model->output_count != 1 || values <= BOX_VALUES)
        return DETECTOR(AUTO);
    if (has_cells(input, anchors, V5_ANCHORS_PER_CELL))
        return values > BOX_VALUES + 1 ? DETECTOR(YOLOV5) : DETECTOR(AUTO);
    if (!has_cells(input, anchors, 1))
        return DETECTOR(AUTO);
    if (detector->anchors_last || metadata->is_ultralytics || values == BOX_VALUES + 1)
        return DETECTOR(YOLOV8);
    return is_undecoded(detector->predictions) || find_node(model, &op_exp) ? DETECTOR(YOLOX)
                                                                            : DETECTOR(YOLOV5);
}

static bool find_yolo(const struct graph *model, const struct metadata *metadata,
                      const struct picture *input, Armcld__V1__Detector kind,
                      struct detector *detector)
{
    *detector = (struct detector){0};
    for (size_t i = 0; i < model->output_count && !detector->predictions; i++)
        if (model->outputs[i]->shape.rank == 3 && !model->outputs[i]->rows)
            detector->predictions = model->outputs[i];
    if (!detector->predictions)
        return false;
    const int64_t *dims = detector->predictions->shape.dims;
    const bool first_fits =
        has_cells(input, dims[1], 1) || has_cells(input, dims[1], V5_ANCHORS_PER_CELL);
    const bool last_fits =
        has_cells(input, dims[2], 1) || has_cells(input, dims[2], V5_ANCHORS_PER_CELL);
    detector->anchors_last = first_fits == last_fits ? dims[2] > dims[1] : last_fits;
    detector->kind = kind ?: yolo_kind(model, metadata, input, detector);
    detector->decoding = detector->kind == DETECTOR(YOLOX) && !is_undecoded(detector->predictions)
                             ? DETECTOR(YOLOV5)
                             : detector->kind;
    const bool has_objectness =
        detector->kind == DETECTOR(YOLOV5) || detector->kind == DETECTOR(YOLOX);
    detector->class_count =
        max64(dims[2 - detector->anchors_last] - BOX_VALUES - has_objectness, 0);
    // Models of poses and masks have further values after the classes.
    if (metadata->is_ultralytics && metadata->label_count)
        detector->class_count = min64(detector->class_count, (int64_t)metadata->label_count);
    return detector->kind != DETECTOR(AUTO);
}

static bool refuse(const struct graph *model, Armcld__V1__Detector kind, struct status *status)
{
    char shapes[512] = "";
    for (size_t i = 0, length = 0; i < model->output_count && length < sizeof(shapes); i++)
        length += (size_t)snprintf(shapes + length, sizeof(shapes) - length, "%s%s", i ? ", " : "",
                                   shape_text(&model->outputs[i]->shape).text);
    const char *rule =
        kind == DETECTOR(AUTO)
            ? "they are not those of a known detector; set the option detector to ssd, "
              "faster_rcnn, yolov5, yolov8, yolo11 or yolox if it is one"
        : kind == DETECTOR(SSD)         ? "ssd must end with TFLite_Detection_PostProcess"
        : kind == DETECTOR(FASTER_RCNN) ? "faster_rcnn has boxes [n,4], labels [n] and scores [n]"
                                        : "YOLO has one of rank 3, with values for each anchor";
    return status_fail(status, STATUS_MODEL, "the model's outputs are %s; %s", shapes, rule);
}

bool detector_find(const struct graph *model, const struct metadata *metadata,
                   Armcld__V1__Detector kind, struct detector *detector, struct status *status)
{
    struct picture input;
    if (!model->input_count || !picture_of(model->inputs[0], &input) || input.batch != 1)
        return status_fail(status, STATUS_INPUT_SHAPE,
                           "the model's first input is %s; a detector takes one picture",
                           model->input_count ? shape_text(&model->inputs[0]->shape).text
                                              : "missing");
    return ((!kind || kind == DETECTOR(SSD)) && find_ssd(model, detector)) ||
           ((!kind || kind == DETECTOR(FASTER_RCNN)) && find_faster_rcnn(model, detector)) ||
           ((!kind || kind >= DETECTOR(YOLOV5)) &&
            find_yolo(model, metadata, &input, kind, detector)) ||
           refuse(model, kind, status);
}
