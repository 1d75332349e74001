// Pooling. What the pooling operators cannot do is done one side at a time, from a list of taps.
#include <inttypes.h>

#include "daemon/import/onnx/translations.h"
#include "daemon/import/onnx/window.h"

struct pool_layer {
    const struct op *op;
    struct slides slides;
    int64_t output[MAX_SIDES];
    bool counts_padding;
};

// With ceil_mode a last window may pass the padding, but it must start before that.
static struct pool_layer read_pooling(struct onnx_node *node, const struct op *op, struct value x)
{
    struct pool_layer pooling = {op, read_slides(node, x, NULL),
                                 .counts_padding = onnx_int(node, "count_include_pad", 0)};
    const bool rounds_up = onnx_int(node, "ceil_mode", 0);
    for (int side = 0; side < pooling.slides.count; side++) {
        const struct slide *slide = &pooling.slides.along[side];
        const int64_t size = value_shape(x)->dims[FIRST_SIDE + side],
                      room = slide->before + size + slide->after - slide_extent(slide);
        int64_t *output = &pooling.output[side];
        *output = (room + slide->stride + (rounds_up ? slide->stride - 1 : 0)) / slide->stride;
        *output -= rounds_up && (*output - 1) * slide->stride >= slide->before + size;
        if (*output < 1 || !size)
            compose_fail(&node->composer, STATUS_KERNEL_EXTENT,
                         "its window's side is %" PRId64
                         "; it must not exceed the padded input's, %" PRId64,
                         slide_extent(slide), slide->before + size + slide->after);
    }
    return pooling;
}

static struct value pool_side(struct onnx_node *node, const struct pool_layer *pooling,
                              struct value x, int side)
{
    const struct slide *slide = &pooling->slides.along[side];
    const int64_t size = value_shape(x)->dims[FIRST_SIDE + side];
    const bool averages = pooling->op == &op_average_pool2d;
    const struct taps taps = taps_new(node, pooling->output[side], slide->size);
    for (int64_t i = 0; i < taps.count; i++) {
        int32_t *places = taps.places + i * taps.width;
        int64_t counted = 0, inside = size;
        for (int64_t tap = 0; tap < taps.width; tap++) {
            const int64_t at = i * slide->stride - slide->before + tap * slide->dilation;
            const bool exists = at >= 0 && at < size;
            places[tap] = (int32_t)(exists ? at : size);
            inside = exists ? at : inside;
            counted += exists || (pooling->counts_padding && at < size + slide->after);
        }
        // A maximum takes one of its own elements again, where there is none.
        for (int64_t tap = 0; tap < taps.width; tap++) {
            places[tap] = !averages && places[tap] == size ? (int32_t)inside : places[tap];
            taps.weights[i * taps.width + tap] = 1 / (float)max64(counted, 1);
        }
    }
    return apply_taps(node, averages ? &op_sum : &op_reduce_max, x, FIRST_SIDE + side, taps);
}

static struct value pool_at_once(struct onnx_node *node, struct pool_layer pooling, struct value x)
{
    int64_t counted[2 * MAX_RANK] = {0};
    for (int side = 0; side < pooling.slides.count; side++) {
        struct slide *slide = &pooling.slides.along[side];
        const int64_t reached = (pooling.output[side] - 1) * slide->stride + slide->size -
                                slide->before - value_shape(x)->dims[FIRST_SIDE + side];
        if (pooling.counts_padding) {
            counted[2 * (size_t)(FIRST_SIDE + side)] = slide->before;
            counted[2 * (size_t)(FIRST_SIDE + side) + 1] = slide->after;
            slide->before = 0;
        }
        slide->after = reached - (pooling.counts_padding ? slide->after : 0);
    }
    struct image_window *window = image_window_of(node, &pooling.slides);
    Armcld__V1__PoolParams *params = onnx_params(node, pooling.op);
    params->n_size = params->n_stride = 2;
    params->n_padding = 4;
    params->size = window->size;
    params->stride = window->stride;
    params->padding = window->padding;
    x = to_channels_last(node, value_pad(node, x, counted, (struct value){0}));
    return from_channels_last(node, value_step(node, pooling.op, params, NULL, 1, VALUES(x)),
                              pooling.slides.count);
}

static struct value pool(struct onnx_node *node, const struct op *op, struct value x)
{
    const struct pool_layer pooling = read_pooling(node, op, x);
    bool is_plain = pooling.slides.count <= 2;
    for (int side = 0; side < pooling.slides.count; side++) {
        const struct slide *slide = &pooling.slides.along[side];
        is_plain &= slide->dilation == 1 && max64(slide->before, slide->after) < slide->size;
    }
    if (is_plain)
        return pool_at_once(node, pooling, x);
    for (int side = 0; side < pooling.slides.count; side++)
        x = pool_side(node, &pooling, x, side);
    return x;
}

struct value onnx_max_pool(struct onnx_node *node)
{
    return pool(node, &op_max_pool2d, onnx_input(node, 0));
}

struct value onnx_average(struct onnx_node *node, struct value x)
{
    return pool(node, &op_average_pool2d, x);
}

struct value onnx_average_pool(struct onnx_node *node)
{
    return onnx_average(node, onnx_floats(node, 0));
}

struct value onnx_global_pool(struct onnx_node *node)
{
    const struct value x = onnx_floats(node, 0);
    onnx_require_rank(node, x, FIRST_SIDE, MAX_RANK);
    return value_reduce(node, node->entry->op, x, (1U << value_rank(x)) - (1U << FIRST_SIDE), true);
}
