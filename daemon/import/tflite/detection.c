// The operators that suppress boxes.
#include <math.h>

#include "daemon/import/tflite/flexbuffer.h"
#include "daemon/import/tflite/translations.h"

static int32_t count_option(struct vector options, const char *key, double fallback)
{
    return (int32_t)fmin(fmax(flexbuffer_number(options, key, fallback), INT32_MIN), INT32_MAX);
}

void translate_detection(struct operation *operation)
{
    static const char *const scales[] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    const struct vector options = read_custom_options(operation);

    // The outputs are floats even where a quantizing converter has labelled them otherwise.
    for (size_t i = 0; i < operation->output_count; i++) {
        struct model_tensor *output = operation->outputs[i];
        output->type = TYPE_FLOAT32;
        output->description =
            (struct tensor){.name = output->description.name, .dtype = DTYPE_F32, .axis = -1};
    }
    Armcld__V1__DetectionParams *params = new_params(operation);
    SET(*params, max_detections, count_option(options, "max_detections", NAN));
    SET(*params, max_classes_per_detection, count_option(options, "max_classes_per_detection", 1));
    SET(*params, detections_per_class, count_option(options, "detections_per_class", 100));
    SET(*params, num_classes, count_option(options, "num_classes", NAN));
    SET(*params, use_regular_nms, flexbuffer_number(options, "use_regular_nms", 0) != 0);
    SET(*params, score_threshold, (float)flexbuffer_number(options, "nms_score_threshold", 0));
    SET(*params, iou_threshold, (float)flexbuffer_number(options, "nms_iou_threshold", NAN));
    params->n_box_scale = COUNT_OF(scales);
    params->box_scale = import_alloc(operation->importer, COUNT_OF(scales), sizeof(float));
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        params->box_scale[i] = (float)flexbuffer_number(options, scales[i], NAN);
    add_node(operation, params);
}

// V5 has a sigma, and gives the scores too.
void translate_suppression(struct operation *operation)
{
    int64_t most;
    double reals[3] = {0}; // the two thresholds, and sigma
    bool is_known = read_exactly(operation, 2, 1, &most);
    for (size_t i = 3; is_known && i < operation->input_count; i++)
        is_known = read_real(operation, i, &reals[i - 3]);
    if (!is_known)
        return;
    require_batch_untouched(operation, 0);
    Armcld__V1__SuppressionParams *params = new_params(operation);
    SET(*params, max_output_size, *copy_int32(operation->importer, &most, 1));
    SET(*params, iou_threshold, (float)reals[0]);
    SET(*params, score_threshold, (float)reals[1]);
    SET(*params, sigma, (float)reals[2]);
    struct model_tensor **given = operation->outputs;
    struct model_tensor *outputs[] = {
        given[0], operation->output_count == 3 ? given[1] : like(operation, operation->inputs[1]),
        given[operation->output_count - 1]};
    struct operation whole = *operation;
    whole.outputs = outputs;
    whole.output_count = COUNT_OF(outputs);
    add_node(&whole, params);
}
