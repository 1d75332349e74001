// Operators that cut, join and rearrange.
#include <inttypes.h>

#include "daemon/import/onnx/translations.h"

struct value onnx_transpose(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const int rank = value_rank(x);
    const struct numbers list = onnx_list(node, "perm", NO_INPUT, (size_t)rank);
    if (list.count && onnx_axes(node, list, rank) != (1U << rank) - 1)
        onnx_invalid(node, "its 'perm' names an axis twice");
    struct permutation order = {0};
    for (int axis = 0; axis < rank; axis++)
        order.axes[axis] = onnx_axis(node, number_at(list, (size_t)axis, rank - 1 - axis), rank);
    return value_transpose(node, x, order);
}

struct value onnx_concat(struct onnx_node *node)
{
    const struct values parts = onnx_inputs(node);
    return value_concat(node, parts,
                        onnx_axis(node, onnx_int(node, "axis", 1), value_rank(parts.items[0])));
}

struct value onnx_split(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const int axis = onnx_axis(node, onnx_int(node, "axis", 0), value_rank(x));
    const size_t count = node->proto->n_output;
    const int64_t size = value_shape(x)->dims[axis];
    if (varies_along(x, axis) && count == 1)
        return x;
    if (varies_along(x, axis))
        refuse_length(node);
    const struct numbers sizes = onnx_list(node, "split", 1, count);
    int64_t first = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t part =
            number_at(sizes, i, min64(divide_up(size, (int64_t)count), size - first));
        if (part < 0 || part > size - first || (i + 1 == count && part != size - first))
            onnx_invalid(node,
                         "its part %zu has size %" PRId64 "; together they must make %" PRId64, i,
                         part, size);
        onnx_give(node, i, value_slice(node, x, axis, (struct cut){first, part, 1}));
        first += part;
    }
    return node->outputs[0];
}

static struct cut cut_between(int64_t start, int64_t end, int64_t step, int64_t size)
{
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    start = clamp64(start, 0, step > 0 ? size : size - 1);
    end = step > 0 ? clamp64(end, 0, size) : clamp64(end, -1, size - 1);
    const int64_t count =
        size ? divide_up(max64(step > 0 ? end - start : start - end, 0), llabs(step)) : 0;
    return (struct cut){start, count, count > 1 ? step : 1};
}

// Up to a length, along one axis.
static struct value slice_to_length(struct onnx_node *node, struct value x, int axis,
                                    struct length *end)
{
    if (x.length && x.axis != axis)
        refuse_length(node);
    if (x.length == end)
        return x;
    x = value_slice(node, x, axis,
                    (struct cut){0, min64(end->most, value_shape(x)->dims[axis]), 1});
    const int64_t most = value_shape(x)->dims[axis];
    if (x.length)
        end = length_new(node,
                         value_binary(node, &op_minimum, value_of(length_count(node, end)),
                                      value_of(length_count(node, x.length)))
                             .tensor,
                         most);
    return (struct value){x.tensor, length_cut(node, end, most), axis, NULL, x.is_natural};
}

struct value onnx_slice(struct onnx_node *node)
{
    struct value x = onnx_input(node, 0);
    const struct value varying_ends = onnx_optional(node, 2);
    const struct numbers starts = onnx_numbers(node, "starts", 1);
    const struct numbers ends =
        varying_ends.sizes ? (struct numbers){0} : onnx_list(node, "ends", 2, starts.count);
    const struct numbers axes = onnx_list(node, "axes", 3, starts.count),
                         steps = onnx_list(node, "steps", 4, starts.count);
    if ((varying_ends.sizes ? (size_t)tensor_elements(varying_ends.tensor) : ends.count) !=
        starts.count)
        onnx_invalid(node, "it has %zu starts; it needs as many ends", starts.count);
    struct cuts cuts = {0};
    for (size_t i = 0; i < starts.count; i++) {
        const int axis = onnx_axis(node, number_at(axes, i, (int64_t)i), value_rank(x));
        const int64_t start = number_at(starts, i, 0), step = number_at(steps, i, 1);
        const int64_t end = varying_ends.sizes
                                ? number_at((struct numbers){&varying_ends.sizes[i].high, 1}, 0, 0)
                                : number_at(ends, i, 0);
        struct length *length =
            varying_ends.sizes ? value_as_length(node, varying_ends, (int64_t)i) : NULL;
        if (!step || cuts.axes >> axis & 1)
            onnx_invalid(node, "its step along axis %d is 0, or it names that axis twice", axis);
        if (length)
            x = slice_to_length(node, x, axis, length);
        if (varies_along(x, axis) && (start < 0 || end < 0 || step != 1))
            refuse_length(node);
        cuts.axes |= 1U << axis;
        cuts.along[axis] = cut_between(start, end, step, value_shape(x)->dims[axis]);
    }
    return value_slices(node, x, cuts);
}

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP };

static int64_t padded_source(enum pad_mode mode, int64_t at, int64_t size)
{
    if (mode == PAD_EDGE || size == 1)
        return clamp64(at, 0, size - 1);
    const int64_t period = mode == PAD_WRAP ? size : 2 * (size - 1);
    at = (at % period + period) % period;
    return at < size ? at : period - at;
}

static struct value pad_from_itself(struct onnx_node *node, struct value x, enum pad_mode mode,
                                    const int64_t *padding)
{
    for (int axis = 0; axis < value_rank(x); axis++, padding += 2) {
        const int64_t size = value_shape(x)->dims[axis], count = padding[0] + size + padding[1];
        if (count == size)
            continue;
        if (varies_along(x, axis))
            refuse_length(node);
        if (!size)
            onnx_invalid(node, "axis %d is empty, so it has no elements to pad with", axis);
        int32_t *sources = onnx_alloc(node, count, sizeof(*sources));
        for (int64_t i = 0; i < count; i++)
            sources[i] = (int32_t)padded_source(mode, i - padding[0], size);
        x = value_gather(node, x, value_table(node, DTYPE_S32, SHAPE(count), sources), axis);
    }
    return x;
}

// Negative padding cuts.
struct value onnx_pad(struct onnx_node *node)
{
    const enum pad_mode mode =
        onnx_choice(node, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
    struct value x = onnx_input(node, 0), fill = onnx_optional(node, 2);
    const struct numbers axes = onnx_numbers(node, "axes", 3);
    const size_t count = axes.items ? axes.count : (size_t)value_rank(x);
    const struct numbers pads = onnx_list(node, "pads", 1, 2 * count);
    int64_t padding[2 * MAX_RANK] = {0};
    struct cuts cuts = {0};
    for (size_t i = 0; i < count; i++) {
        const int axis = onnx_axis(node, number_at(axes, i, (int64_t)i), value_rank(x));
        const int64_t before = number_at(pads, i, 0), after = number_at(pads, count + i, 0);
        const int64_t kept = value_shape(x)->dims[axis] + min64(before, 0) + min64(after, 0);
        if (kept < 0)
            onnx_unsupported(node, "that cuts off more than there is");
        if (after < 0 && varies_along(x, axis))
            refuse_length(node);
        cuts.axes |= 1U << axis;
        cuts.along[axis] = (struct cut){max64(-before, 0), kept, 1};
        padding[2 * (size_t)axis] = max64(before, 0);
        padding[2 * (size_t)axis + 1] = max64(after, 0);
    }
    x = value_slices(node, x, cuts);
    if (mode != PAD_CONSTANT)
        return pad_from_itself(node, x, mode, padding);
    if (onnx_attribute(node, "value"))
        fill = value_scalar(node, value_plain(node, x).tensor->dtype, onnx_float(node, "value", 0));
    return value_pad(node, x, padding,
                     fill.tensor && tensor_elements(fill.tensor) ? fill : (struct value){0});
}

struct value onnx_tile(struct onnx_node *node)
{
    const struct value x = onnx_input(node, 0);
    const struct numbers repeats = onnx_list(node, "repeats", 1, (size_t)value_rank(x));
    int64_t multiples[MAX_RANK];
    for (size_t axis = 0; axis < MAX_RANK; axis++)
        multiples[axis] = number_at(repeats, axis, 1);
    return value_tile(node, x, multiples);
}

static int64_t read_block(struct onnx_node *node, struct value x, bool divides_channels)
{
    const int64_t block = onnx_int(node, "blocksize", 0), *dims = value_shape(x)->dims;
    onnx_require_rank(node, x, 4, 4);
    if (x.length && x.axis)
        refuse_length(node);
    if (block < 1 || block > INT16_MAX ||
        (divides_channels ? dims[1] % (block * block) : dims[2] % block + dims[3] % block))
        onnx_invalid(node,
                     "its blocksize is %" PRId64 "; it must divide shape %s into whole blocks",
                     block, shape_text(value_shape(x)).text);
    return block;
}

struct value onnx_depth_to_space(struct onnx_node *node)
{
    const bool channels_first = onnx_choice(node, "mode", CHOICES("DCR", "CRD"));
    struct value x = onnx_input(node, 0);
    const int64_t block = read_block(node, x, true), *dims = value_shape(x)->dims,
                  channels = dims[1] / block / block;
    x = value_reshape_along(node, x,
                            channels_first
                                ? SHAPE(dims[0], channels, block, block, dims[2], dims[3])
                                : SHAPE(dims[0], block, block, channels, dims[2], dims[3]),
                            0);
    x = value_transpose(node, x,
                        channels_first ? (struct permutation){{0, 1, 4, 2, 5, 3}}
                                       : (struct permutation){{0, 3, 4, 1, 5, 2}});
    return value_reshape_along(node, x, SHAPE(dims[0], channels, dims[2] * block, dims[3] * block),
                               0);
}

struct value onnx_space_to_depth(struct onnx_node *node)
{
    struct value x = onnx_input(node, 0);
    const int64_t block = read_block(node, x, false), *dims = value_shape(x)->dims;
    x = value_reshape_along(
        node, x, SHAPE(dims[0], dims[1], dims[2] / block, block, dims[3] / block, block), 0);
    x = value_transpose(node, x, (struct permutation){{0, 3, 5, 1, 2, 4}});
    return value_reshape_along(
        node, x, SHAPE(dims[0], dims[1] * block * block, dims[2] / block, dims[3] / block), 0);
}
