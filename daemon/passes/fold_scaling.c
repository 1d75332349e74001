// Arithmetic with a constant for each channel, after a float product, goes into its weights and its
// bias. That is how a batch normalisation ends. The device works the new ones out, in setup.
#include "daemon/passes/patterns.h"

static int64_t last_size(const struct tensor *tensor)
{
    return tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

// Scaling them would keep the product from the integer kernels.
static bool are_quantized(const struct tensor *weights)
{
    for (int i = 0; i < 4 && weights->writer && moved_inputs(weights->writer); i++)
        weights = weights->writer->inputs[0];
    return weights_behind(weights);
}

static struct tensor *for_each_channel(struct composer *composer, struct tensor *constant,
                                       int64_t channels)
{
    constant = compose_reshape(composer, constant, SHAPE(tensor_elements(constant)));
    if (tensor_elements(constant) == channels)
        return constant;
    Armcld__V1__TileParams *params = compose_params(composer, &op_tile);
    params->n_multiples = 1;
    params->multiples = compose_ints(composer, &channels, 1);
    return compose(composer, &op_tile, params, NULL, TENSORS(constant));
}

static struct tensor *fold(struct composer *composer, const struct op *op,
                           const struct node *product, struct tensor *constant)
{
    struct tensor *weights = product->inputs[1], *bias = bias_of(product);
    constant = for_each_channel(composer, constant, last_size(product->outputs[0]));
    if (op == &op_mul || op == &op_div) {
        struct shape shape = weights->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = axis == channel_axis_of(product) ? shape.dims[axis] : 1;
        weights = compose(composer, op, NULL, NULL,
                          TENSORS(weights, compose_reshape(composer, constant, shape)));
    }
    if (bias)
        bias = compose(composer, op, NULL, NULL, TENSORS(bias, constant));
    else if (op == &op_add)
        bias = constant;
    else if (op == &op_sub)
        bias = compose(composer, &op_neg, NULL, NULL, TENSORS(constant));
    return compose_product(composer, product, product->params, NULL,
                           (struct tensor *[]){product->inputs[0], weights, bias});
}

struct tensor *fold_scaling(struct composer *composer, const struct node *node)
{
    const struct op *op = node->op;
    const bool commutes = op == &op_add || op == &op_mul;
    if (!(commutes || op == &op_sub || op == &op_div) || node->outputs[0]->dtype != DTYPE_F32 ||
        is_clamped(node))
        return NULL;
    const int side = commutes && node->inputs[0]->is_fixed;
    struct tensor *input = node->inputs[side], *constant = node->inputs[!side];
    const struct node *product = sole_producer(input);
    if (!product || !is_product(product) || product->op == &op_batch_matmul ||
        is_clamped(product) || !constant->is_fixed ||
        tensor_elements(constant) != last_size(constant) ||
        !shape_equal(&input->shape, &node->outputs[0]->shape) ||
        last_size(input) != last_size(product->outputs[0]) || !product->inputs[1]->is_fixed ||
        (are_quantized(product->inputs[1]) && (op != &op_add || bias_of(product))))
        return NULL;
    return compose_reshape(composer, fold(composer, op, product, constant), input->shape);
}
