// The typed forms of the generic calls in node.c.
#include "client/lib/armcld.h"

struct port {
    const char *role;
    armcld_tensor *tensor;
};

#define PORTS(...) ((const struct port[]){__VA_ARGS__, {NULL, NULL}})

static armcld_node *add_node(armcld_graph *graph, const char *op, const struct port *inputs,
                             const struct port *outputs)
{
    armcld_node *node = armcld_graph_node(graph, op);
    for (; inputs->role; inputs++)
        armcld_node_add_input(node, inputs->role, inputs->tensor);
    for (; outputs->role; outputs++)
        armcld_node_add_output(node, outputs->role, outputs->tensor);
    return node;
}

static armcld_node *add_weighted_node(armcld_graph *graph, const char *op, armcld_tensor *input,
                                      armcld_tensor *weights, armcld_tensor *bias,
                                      armcld_tensor *output)
{
    return add_node(graph, op, PORTS({"input", input}, {"weights", weights}, {"bias", bias}),
                    PORTS({"output", output}));
}

void armcld_node_set_stride(armcld_node *node, double height, double width)
{
    armcld_node_set_floats(node, "stride", 2, (const double[]){height, width});
}

void armcld_node_set_dilation(armcld_node *node, int height, int width)
{
    armcld_node_set_ints(node, "dilation", 2, (const int64_t[]){height, width});
}

void armcld_node_set_padding(armcld_node *node, int top, int bottom, int left, int right)
{
    armcld_node_set_ints(node, "padding", 4, (const int64_t[]){top, bottom, left, right});
}

void armcld_node_set_clamp(armcld_node *node, float min, float max)
{
    armcld_node_set_floats(node, "clamp", 2, (const double[]){min, max});
}

armcld_node *armcld_op_depthwise_conv2d(armcld_graph *graph, armcld_tensor *input,
                                        armcld_tensor *weights, armcld_tensor *bias,
                                        armcld_tensor *output)
{
    return add_weighted_node(graph, "depthwise_conv2d", input, weights, bias, output);
}

armcld_node *armcld_op_conv2d(armcld_graph *graph, armcld_tensor *input, armcld_tensor *weights,
                              armcld_tensor *bias, armcld_tensor *output)
{
    return add_weighted_node(graph, "conv2d", input, weights, bias, output);
}

armcld_node *armcld_op_fully_connected(armcld_graph *graph, armcld_tensor *input,
                                       armcld_tensor *weights, armcld_tensor *bias,
                                       armcld_tensor *output)
{
    return add_weighted_node(graph, "fully_connected", input, weights, bias, output);
}

armcld_node *armcld_op_gemm_lowp(armcld_graph *graph, armcld_tensor *a, armcld_tensor *b,
                                 armcld_tensor *bias, armcld_tensor *output)
{
    return add_node(graph, "gemm_lowp", PORTS({"a", a}, {"b", b}, {"bias", bias}),
                    PORTS({"output", output}));
}

armcld_node *armcld_op_quantize_down(armcld_graph *graph, armcld_tensor *input, armcld_tensor *bias,
                                     armcld_tensor *output)
{
    return add_weighted_node(graph, "quantize_down", input, NULL, bias, output);
}

armcld_node *armcld_op_compute_all_anchors(armcld_graph *graph, armcld_tensor *anchors,
                                           armcld_tensor *all_anchors, int feature_height,
                                           int feature_width)
{
    armcld_node *node = add_node(graph, "compute_all_anchors", PORTS({"anchors", anchors}),
                                 PORTS({"all_anchors", all_anchors}));
    armcld_node_set_ints(node, "feature_size", 2, (const int64_t[]){feature_height, feature_width});
    return node;
}

armcld_node *armcld_op_bbox_transform(armcld_graph *graph, armcld_tensor *boxes,
                                      armcld_tensor *deltas, armcld_tensor *batch_index,
                                      armcld_tensor *image_info, armcld_tensor *out_boxes)
{
    return add_node(graph, "bbox_transform",
                    PORTS({"boxes", boxes}, {"deltas", deltas}, {"batch_index", batch_index},
                          {"image_info", image_info}),
                    PORTS({"boxes", out_boxes}));
}

armcld_node *armcld_op_generate_proposals(armcld_graph *graph, armcld_tensor *scores,
                                          armcld_tensor *deltas, armcld_tensor *anchors,
                                          armcld_tensor *image_info, armcld_tensor *out_scores,
                                          armcld_tensor *out_boxes, armcld_tensor *out_batch_index)
{
    return add_node(
        graph, "generate_proposals",
        PORTS({"scores", scores}, {"deltas", deltas}, {"anchors", anchors},
              {"image_info", image_info}),
        PORTS({"scores", out_scores}, {"boxes", out_boxes}, {"batch_index", out_batch_index}));
}

armcld_node *armcld_op_box_nms_limit(armcld_graph *graph, armcld_tensor *scores,
                                     armcld_tensor *boxes, armcld_tensor *batch_index,
                                     armcld_tensor *out_scores, armcld_tensor *out_boxes,
                                     armcld_tensor *out_classes, armcld_tensor *out_batch_index)
{
    return add_node(graph, "box_nms_limit",
                    PORTS({"scores", scores}, {"boxes", boxes}, {"batch_index", batch_index}),
                    PORTS({"scores", out_scores}, {"boxes", out_boxes}, {"classes", out_classes},
                          {"batch_index", out_batch_index}));
}

armcld_node *armcld_op_roi_align(armcld_graph *graph, armcld_tensor *input, armcld_tensor *boxes,
                                 armcld_tensor *batch_index, armcld_tensor *output, int height,
                                 int width)
{
    armcld_node *node = add_node(
        graph, "roi_align", PORTS({"input", input}, {"boxes", boxes}, {"batch_index", batch_index}),
        PORTS({"output", output}));
    armcld_node_set_ints(node, "output_size", 2, (const int64_t[]){height, width});
    return node;
}

armcld_node *armcld_op_strided_slice(armcld_graph *graph, armcld_tensor *input,
                                     armcld_tensor *output, size_t rank, const int64_t *begin,
                                     const int64_t *end, const int64_t *strides)
{
    armcld_node *node = armcld_op_unary(graph, "strided_slice", input, output);
    armcld_node_set_ints(node, "begin", rank, begin);
    armcld_node_set_ints(node, "end", rank, end);
    armcld_node_set_ints(node, "strides", rank, strides);
    return node;
}

armcld_node *armcld_op_reshape(armcld_graph *graph, armcld_tensor *input, armcld_tensor *output,
                               size_t rank, const int64_t *dims)
{
    armcld_node *node = armcld_op_unary(graph, "reshape", input, output);
    armcld_node_set_ints(node, "shape", rank, dims);
    return node;
}

armcld_node *armcld_op_concatenation(armcld_graph *graph, size_t count,
                                     armcld_tensor *const *inputs, armcld_tensor *output, int axis)
{
    armcld_node *node = armcld_graph_node(graph, "concatenation");
    for (size_t i = 0; i < count; i++)
        armcld_node_add_input(node, "inputs", inputs[i]);
    armcld_node_add_output(node, "output", output);
    armcld_node_set_int(node, "axis", axis);
    return node;
}

armcld_node *armcld_op_prelu(armcld_graph *graph, armcld_tensor *input, armcld_tensor *alpha,
                             armcld_tensor *output)
{
    return add_node(graph, "prelu", PORTS({"input", input}, {"alpha", alpha}),
                    PORTS({"output", output}));
}

armcld_node *armcld_op_unary(armcld_graph *graph, const char *op, armcld_tensor *input,
                             armcld_tensor *output)
{
    return add_node(graph, op, PORTS({"input", input}), PORTS({"output", output}));
}

armcld_node *armcld_op_binary(armcld_graph *graph, const char *op, armcld_tensor *a,
                              armcld_tensor *b, armcld_tensor *output)
{
    return add_node(graph, op, PORTS({"a", a}, {"b", b}), PORTS({"output", output}));
}
