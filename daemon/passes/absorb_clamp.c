// A clamp of floats becomes a parameter of the node before it, where that has one.
#include "daemon/passes/patterns.h"

struct tensor *absorb_clamp(struct composer *composer, const struct node *node)
{
    if (node->op != &op_clamp || node->inputs[0]->dtype != DTYPE_F32)
        return NULL;
    const struct node *producer = sole_producer(node->inputs[0]);
    if (!producer || producer->op == &op_max_pool2d || is_clamped(producer))
        return NULL;
    const struct real_range range = params_range(node->params);
    void *params = compose_same_params(composer, producer);
    if (!params_set_clamp(
            params, compose_copy(composer, (float[]){range.low, range.high}, sizeof(float[2]))))
        return NULL;
    composer->name = producer->name;
    struct tensor *clamped = compose(composer, producer->op, params, NULL,
                                     (struct tensors){producer->inputs, producer->input_count});
    return compose_reshape(composer, clamped, node->outputs[0]->shape);
}
