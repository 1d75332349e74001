// The steps that translations are made of. Each adds a node or a few, and follows a varying length
// through them or refuses it. NULL parameters are the defaults, and a NULL encoding the first
// input's.
#pragma once

#include "daemon/import/onnx/lengths.h"
#include "proto/fields.h"

// steps.c: constants and element-wise steps

struct value value_scalar(struct onnx_node *node, enum dtype dtype, double number);
struct value value_table(struct onnx_node *node, enum dtype dtype, struct shape shape,
                         const void *data);
// 0, 1, 2 and so on, along one axis of this rank.
struct value value_places(struct onnx_node *node, enum dtype dtype, int64_t count, int axis,
                          int rank);

// Any operator with one output. Only its first input may vary, along one of `free_axes`.
struct value value_step(struct onnx_node *node, const struct op *op, const void *params,
                        const struct tensor *encoding, unsigned free_axes, struct values inputs);
// The same with no thought of lengths. The result has none.
struct value value_raw_step(struct onnx_node *node, const struct op *op, const void *params,
                            const struct tensor *encoding, struct values inputs);
struct value value_map(struct onnx_node *node, const struct op *op, const void *params,
                       const struct tensor *encoding, struct values inputs);
struct value value_unary(struct onnx_node *node, const struct op *op, struct value x);
struct value value_binary(struct onnx_node *node, const struct op *op, struct value a,
                          struct value b);
// With a number as the second operand.
struct value value_with(struct onnx_node *node, const struct op *op, struct value x, double number);
struct value value_clamp(struct onnx_node *node, struct value x, float low, float high);
struct value value_select(struct onnx_node *node, struct value condition, struct value a,
                          struct value b);
struct value value_cast(struct onnx_node *node, struct value x, enum dtype dtype);
struct value value_relabel(struct onnx_node *node, struct value x, const struct tensor *encoding);
// Without the scale that QuantizeLinear gave it.
struct value value_plain(struct onnx_node *node, struct value x);
// In a type that arithmetic takes.
struct value value_widened(struct onnx_node *node, struct value x);
// With `fill` past its length, so that it counts as fixed.
struct value value_masked(struct onnx_node *node, struct value x, double fill);
// Its size along an axis, as an S64 of rank 0.
struct value value_size(struct onnx_node *node, struct value x, int axis);
// The length that an element gives, which must have its size known. NULL if that is exact.
struct length *value_as_length(struct onnx_node *node, struct value x, int64_t index);
_Noreturn void refuse_length(struct onnx_node *node);

// moves.c: steps that move or reduce elements

// A length goes to `axis`, or with ANY_AXIS to the one that fits.
enum { ANY_AXIS = -1 };
struct value value_reshape_along(struct onnx_node *node, struct value x, struct shape shape,
                                 int axis);
static inline struct value value_reshape(struct onnx_node *node, struct value x, struct shape shape)
{
    return value_reshape_along(node, x, shape, ANY_AXIS);
}
// These name axes of the longer shape.
struct value value_unsqueeze(struct onnx_node *node, struct value x, unsigned axes);
struct value value_squeeze(struct onnx_node *node, struct value x, unsigned axes);
// A list, as the one axis of this rank that is not 1.
struct value value_along(struct onnx_node *node, struct value list, int axis, int rank);
struct value value_transpose(struct onnx_node *node, struct value x, struct permutation order);
struct value value_move_axis(struct onnx_node *node, struct value x, int from, int to);
struct cut {
    int64_t first, count, step;
};
struct cuts {
    unsigned axes; // the others stay whole
    struct cut along[MAX_RANK];
};
struct value value_slices(struct onnx_node *node, struct value x, struct cuts cuts);
struct value value_slice(struct onnx_node *node, struct value x, int axis, struct cut cut);
struct value value_concat(struct onnx_node *node, struct values given, int axis);
// `padding` is before and after, for each axis. Without a tensor, `fill` is 0.
struct value value_pad(struct onnx_node *node, struct value x, const int64_t *padding,
                       struct value fill);
struct value value_tile(struct onnx_node *node, struct value x, const int64_t *multiples);
// As broadcasting would.
struct value value_expand(struct onnx_node *node, struct value x, struct shape shape);
struct value value_gather(struct onnx_node *node, struct value x, struct value indices, int axis);
struct value value_reduce(struct onnx_node *node, const struct op *op, struct value x,
                          unsigned axes, bool keeps_axes);
// With negative ones counted from the end of that axis of `data`.
struct value value_natural_indices(struct onnx_node *node, struct value indices, struct value data,
                                   int axis);
