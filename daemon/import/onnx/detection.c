// The operators of a detector's selection, which make lists whose length depends on the data.
#include <math.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/import/onnx/window.h"
#include "daemon/passes/fold.h"

// For an operator that writes a list and its count.
static struct value make_list(struct onnx_node *node, const struct op *op, const void *params,
                              struct tensors inputs, struct length *within)
{
    struct tensor *list = compose_tensor(&node->composer, PLAIN(DTYPE_S64)),
                  *count = compose_tensor(&node->composer, PLAIN(DTYPE_S32));
    compose_node(&node->composer, op, params, inputs, TENSORS(list, count));
    struct length *length = length_new(node, count, list->shape.dims[0]);
    length->within = within;
    return (struct value){list, length, 0, NULL, true};
}

// A row of coordinates for each element that is not 0.
static struct value places_of_true(struct onnx_node *node, struct value x)
{
    x = value_cast(node, value_unsqueeze(node, x, !value_rank(x)), DTYPE_BOOL);
    if (x.length || !tensor_is_known(x.tensor) || value_rank(x) > 1)
        return make_list(node, &op_nonzero, NULL, TENSORS(value_masked(node, x, 0).tensor),
                         x.length);
    // Exporters before opset 11 spell a range so.
    int64_t *places = onnx_alloc(node, tensor_elements(x.tensor), sizeof(*places)), count = 0;
    for (int64_t i = 0; i < tensor_elements(x.tensor); i++)
        if (known_value(x.tensor, i) != 0)
            places[count++] = i;
    return value_table(node, DTYPE_S64, SHAPE(count, 1), places);
}

struct value onnx_nonzero(struct onnx_node *node)
{
    return value_move_axis(node, places_of_true(node, onnx_input(node, 0)), 1, 0);
}

struct value onnx_compress(struct onnx_node *node)
{
    struct value x = onnx_input(node, 0);
    const struct value condition = onnx_input(node, 1);
    onnx_require_rank(node, condition, 1, 1);
    if (!onnx_attribute(node, "axis"))
        x = value_reshape_along(node, x, SHAPE(tensor_elements(x.tensor)), 0);
    const int axis = onnx_axis(node, onnx_int(node, "axis", 0), value_rank(x));
    return value_gather(node, x, value_squeeze(node, places_of_true(node, condition), 1U << 1),
                        axis);
}

static struct value corners_of(struct onnx_node *node, struct value boxes)
{
    const struct value centre = value_slice(node, boxes, 2, (struct cut){0, 2, 1});
    const struct value reach =
        value_with(node, &op_mul, value_slice(node, boxes, 2, (struct cut){2, 2, 1}), 0.5);
    const struct value low = value_binary(node, &op_sub, centre, reach);
    return value_concat(node, VALUES(low, value_binary(node, &op_add, centre, reach)), 2);
}

static struct tensor *threshold_at(struct onnx_node *node, size_t input)
{
    struct tensor *tensor = onnx_optional(node, input).tensor;
    return tensor && tensor_elements(tensor) ? tensor : NULL;
}

struct value onnx_non_max_suppression(struct onnx_node *node)
{
    struct value boxes = onnx_floats(node, 0), scores = onnx_floats(node, 1);
    onnx_require_rank(node, boxes, 3, 3);
    onnx_require_rank(node, scores, 3, 3);
    if (value_shape(boxes)->dims[2] != 4)
        onnx_invalid(node, "its boxes have shape %s; the last size must be 4",
                     shape_text(value_shape(boxes)).text);
    if ((boxes.length || scores.length) && !(varies_along(boxes, 1) && varies_along(scores, 2)))
        refuse_length(node);
    struct length *rows = boxes.length ? length_shared(boxes.length, scores.length) : NULL;
    if (rows) {
        boxes = value_slice(node, boxes, 1, (struct cut){0, rows->most, 1});
        scores =
            value_masked(node, value_slice(node, scores, 2, (struct cut){0, rows->most, 1}), NAN);
    }
    if (onnx_int(node, "center_point_box", 0))
        boxes = corners_of(node, boxes);

    struct tensor *limit = threshold_at(node, 2);
    const int64_t *dims = value_shape(scores)->dims;
    const bool is_known = !limit || tensor_is_known(limit);
    const int64_t most =
        is_known ? clamp64(number_at(onnx_numbers(node, "max_output_boxes_per_class", 2), 0, 0), 0,
                           dims[2])
                 : dims[2];
    Armcld__V1__ClassNmsParams *params = onnx_params(node, &op_class_nms);
    SET(*params, max_per_class, 0);
    SET(*params, rows, (int32_t)(dims[0] * dims[1] * most));
    struct tensor *overlap = threshold_at(node, 3) ?: value_scalar(node, DTYPE_F32, 0).tensor;
    const struct value selected = make_list(node, &op_class_nms, params,
                                            TENSORS(boxes.tensor, scores.tensor, overlap,
                                                    threshold_at(node, 4), is_known ? NULL : limit),
                                            boxes.length);
    selected.length->picks = &params->max_per_class;
    selected.length->most_picks = (int32_t)most;
    return selected;
}

struct value onnx_roi_align(struct onnx_node *node)
{
    onnx_choice(node, "mode", CHOICES("avg"));
    Armcld__V1__RoiAlignParams *params = onnx_params(node, &op_roi_align);
    const bool is_stated =
        node->import->opset >= 16 || onnx_attribute(node, "coordinate_transformation_mode");
    SET(*params, aligned,
        is_stated && !onnx_choice(node, "coordinate_transformation_mode",
                                  CHOICES("half_pixel", "output_half_pixel")));
    const int64_t samples = max64(onnx_int(node, "sampling_ratio", 0), 0);
    const float scale = onnx_float(node, "spatial_scale", 1);
    params->n_output_size = params->n_sampling_ratio = params->n_spatial_scale = 2;
    params->output_size = compose_ints(
        &node->composer,
        (int64_t[]){onnx_int(node, "output_height", 1), onnx_int(node, "output_width", 1)}, 2);
    params->sampling_ratio = compose_ints(&node->composer, (int64_t[]){samples, samples}, 2);
    params->spatial_scale =
        compose_copy(&node->composer, (float[]){scale, scale}, sizeof(float[2]));

    const struct value x = onnx_floats(node, 0);
    struct value boxes = onnx_floats(node, 1),
                 images = value_cast(node, onnx_input(node, 2), DTYPE_S32);
    onnx_require_rank(node, x, 4, 4);
    if (x.length ||
        ((boxes.length || images.length) && !(varies_along(boxes, 0) && varies_along(images, 0))))
        refuse_length(node);
    if (boxes.length) {
        const struct cut shared = {0, length_shared(boxes.length, images.length)->most, 1};
        boxes = value_slice(node, boxes, 0, shared);
        images = value_slice(node, images, 0, shared);
    }
    const struct value image = to_channels_last(node, x);
    struct value pooled =
        value_raw_step(node, &op_roi_align, params, NULL,
                       VALUES(image, boxes, images, count_of_images(node, boxes)));
    pooled.length = boxes.length;
    return from_channels_last(node, pooled, 2);
}
