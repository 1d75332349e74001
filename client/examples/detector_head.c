// The head of a two-stage detector as one graph: convolutions, proposals, ROI align, fully
// connected layers, box transform and NMS. The number of proposals never leaves the device.
// The weights are arbitrary, and detector_head.json holds the same graph and data.
#include <armcld.h>
#include <stdio.h>

enum { SIDE = 8, STRIDE = 16, CHANNELS = 4, ANCHORS = 2, POOLED = 2, CLASSES = 3 };
enum { POOLED_SIZE = POOLED * POOLED * CHANNELS, EIGHTHS = 8 }; // boxes are in eighths of a pixel

static void fill_arbitrary(uint8_t *bytes, size_t size)
{
    static uint32_t state = 1;
    for (size_t i = 0; i < size; i++) {
        state = state * 1664525 + 1013904223;
        bytes[i] = (uint8_t)(state >> 24);
    }
}

static armcld_tensor *weights(armcld_graph *graph, const char *name, size_t rank,
                              const int64_t *dims)
{
    uint8_t bytes[256];
    size_t size = 1;
    for (size_t axis = 0; axis < rank; axis++)
        size *= (size_t)dims[axis];
    fill_arbitrary(bytes, size);
    return armcld_tensor_set_quantization(
        armcld_graph_constant(graph, name, ARMCLD_QASYMM8, rank, dims, bytes, size), 1.0F / 256,
        128);
}

static armcld_tensor *layer(armcld_graph *graph, const char *name, float scale, int zero_point)
{
    return armcld_tensor_set_quantization(armcld_graph_tensor(graph, name, ARMCLD_QASYMM8), scale,
                                          zero_point);
}

static armcld_tensor *in_eighths(armcld_tensor *tensor)
{
    return armcld_tensor_set_quantization(tensor, 1.0F / EIGHTHS, 0);
}

static armcld_graph *build_head(void)
{
    static const int16_t corners[ANCHORS][4] = {{-64, -64, 184, 184}, {-192, -64, 312, 184}};
    static const uint16_t size[] = {SIDE * STRIDE * EIGHTHS, SIDE * STRIDE * EIGHTHS};

    armcld_graph *g = armcld_graph_new();
    armcld_tensor *features = armcld_tensor_set_quantization(
        armcld_graph_input(g, "features", ARMCLD_QASYMM8, ARMCLD_SHAPE(1, SIDE, SIDE, CHANNELS)),
        1.0F / 128, 128);
    armcld_tensor *anchors = in_eighths(armcld_graph_constant(
        g, "anchors", ARMCLD_QSYMM16, ARMCLD_SHAPE(ANCHORS, 4), corners, sizeof corners));
    armcld_tensor *image_info = in_eighths(armcld_graph_constant(
        g, "image_info", ARMCLD_QASYMM16, ARMCLD_SHAPE(1, 2), size, sizeof size));

    // The first stage proposes regions.
    armcld_tensor *hidden = layer(g, "hidden", 1.0F / 64, 0);
    armcld_node *node = armcld_op_conv2d(
        g, features, weights(g, "hidden_weights", ARMCLD_SHAPE(CHANNELS, 3, 3, CHANNELS)), NULL,
        hidden);
    armcld_node_set_padding_mode(node, ARMCLD_PADDING_SAME);
    armcld_node_set_activation(node, ARMCLD_ACTIVATION_RELU);
    armcld_tensor *objectness = layer(g, "objectness", 1.0F / 128, 128);
    armcld_op_conv2d(g, hidden,
                     weights(g, "objectness_weights", ARMCLD_SHAPE(ANCHORS, 1, 1, CHANNELS)), NULL,
                     objectness);
    armcld_tensor *shifts = layer(g, "shifts", 1.0F / 128, 128);
    armcld_op_conv2d(g, hidden,
                     weights(g, "shift_weights", ARMCLD_SHAPE(4LL * ANCHORS, 1, 1, CHANNELS)), NULL,
                     shifts);
    armcld_tensor *regions = in_eighths(armcld_graph_tensor(g, "regions", ARMCLD_QASYMM16));
    armcld_tensor *images = armcld_graph_tensor(g, "region_images", ARMCLD_S32);
    node =
        armcld_op_generate_proposals(g, objectness, shifts, anchors, image_info,
                                     layer(g, "region_scores", 1.0F / 128, 128), regions, images);
    armcld_node_set_stride(node, STRIDE, STRIDE);
    armcld_node_set_float(node, "iou_threshold", 0.2);
    armcld_node_set_int(node, "post_nms_top_n", 64);

    // The second classifies and refines each.
    armcld_tensor *pooled = layer(g, "pooled", 1.0F / 128, 128);
    node = armcld_op_roi_align(g, features, regions, images, pooled, POOLED, POOLED);
    armcld_node_set_floats(node, "spatial_scale", 2, (const double[]){1.0 / STRIDE, 1.0 / STRIDE});
    armcld_tensor *class_scores = layer(g, "class_scores", 1.0F / 256, 0);
    armcld_op_fully_connected(g, pooled,
                              weights(g, "class_weights", ARMCLD_SHAPE(CLASSES, POOLED_SIZE)), NULL,
                              class_scores);
    armcld_tensor *deltas = layer(g, "deltas", 1.0F / 128, 128);
    armcld_op_fully_connected(g, pooled,
                              weights(g, "delta_weights", ARMCLD_SHAPE(4LL * CLASSES, POOLED_SIZE)),
                              NULL, deltas);
    armcld_tensor *refined = in_eighths(armcld_graph_tensor(g, "refined", ARMCLD_QASYMM16));
    armcld_op_bbox_transform(g, regions, deltas, images, image_info, refined);

    armcld_tensor *scores = armcld_tensor_set_quantization(
        armcld_graph_output(g, "scores", ARMCLD_QASYMM8), 1.0F / 256, 0);
    armcld_tensor *boxes = in_eighths(armcld_graph_output(g, "boxes", ARMCLD_QASYMM16));
    armcld_tensor *classes = armcld_graph_output(g, "classes", ARMCLD_S32);
    node = armcld_op_box_nms_limit(g, class_scores, refined, images, scores, boxes, classes,
                                   armcld_graph_output(g, "batch_index", ARMCLD_S32));
    armcld_node_set_float(node, "score_threshold", 0.25);
    return g;
}

static void print_detections(const armcld_run *run)
{
    const uint8_t *scores = armcld_tensor_data(armcld_run_output(run, 0));
    const uint16_t *box = armcld_tensor_data(armcld_run_output(run, 1));
    const int32_t *classes = armcld_tensor_data(armcld_run_output(run, 2));
    for (int64_t i = 0; i < armcld_tensor_dims(armcld_run_output(run, 0))[0]; i++, box += 4)
        printf("class %d score %.8f box %g %g %g %g\n", classes[i], scores[i] / 256.0,
               (double)box[0] / EIGHTHS, (double)box[1] / EIGHTHS, (double)box[2] / EIGHTHS,
               (double)box[3] / EIGHTHS);
}

int main(void)
{
    uint8_t features[SIDE * SIDE * CHANNELS];
    fill_arbitrary(features, sizeof features);
    armcld_graph *graph = build_head();

    armcld_client *client = NULL;
    armcld_model *model = NULL;
    armcld_run *run = NULL;
    const bool failed = armcld_connect(NULL, &client) || armcld_prepare(client, graph, &model) ||
                        armcld_run_new(model, &run) ||
                        armcld_run_set_input(run, 0, features, sizeof features) ||
                        armcld_run_execute(run);
    if (failed)
        fprintf(stderr, "%s\n", armcld_last_error());
    else
        print_detections(run);
    armcld_run_free(run);
    armcld_model_free(model);
    armcld_graph_free(graph);
    armcld_disconnect(client);
    return failed;
}
