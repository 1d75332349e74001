#include <string.h>

#include "daemon/ops/op.h"

// clang-format off
#define OPERATORS(X) \
    X(depthwise_conv2d) \
    X(conv2d) \
    X(fully_connected) \
    X(gemm_lowp) \
    X(quantize_down) \
    X(compute_all_anchors) \
    X(bbox_transform) \
    X(generate_proposals) \
    X(box_nms_limit) \
    X(roi_align) \
    X(detection_postprocess) \
    X(strided_slice) \
    X(reshape) \
    X(squeeze) \
    X(concatenation) \
    X(pad) \
    X(transpose) \
    X(resize_bilinear) \
    X(resize_nearest_neighbor) \
    X(add) \
    X(sub) \
    X(mul) \
    X(prelu) \
    X(average_pool2d) \
    X(max_pool2d) \
    X(mean) \
    X(arg_max) \
    X(softmax) \
    X(logistic) \
    X(tanh) \
    X(hard_swish) \
    X(relu) \
    X(relu6) \
    X(leaky_relu) \
    X(quantize) \
    X(dequantize)
// clang-format on

#define DECLARE(name) extern const struct op op_##name;
OPERATORS(DECLARE)

#define ADDRESS(name) &op_##name,
static const struct op *const operators[] = {OPERATORS(ADDRESS)};

const struct op *op_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (!strcmp(operators[i]->name, name))
            return operators[i];
    return NULL;
}

const struct variant *op_variant_at(size_t index)
{
    // A variant that operators share is counted with the one that it names.
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        for (const struct variant *const *variant = operators[i]->variants; variant && *variant;
             variant++)
            if (!strcmp((*variant)->op, operators[i]->name) && index-- == 0)
                return *variant;
    return NULL;
}

const struct variant *op_variant_find(const char *name)
{
    const struct variant *variant;
    for (size_t i = 0; (variant = op_variant_at(i)); i++)
        if (!strcmp(variant->name, name))
            break;
    return variant;
}
