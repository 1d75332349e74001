// What the element-wise operators share: broadcasting as NumPy does it, and the scalar kernels,
// which take whatever the families "binary" and "unary" do not.
#pragma once

#include "daemon/ops/tensor/common.h"

// The job of the families "binary" and "scalar".
struct elementwise {
    const struct node *node;
    enum function function;
    struct real_range range;
};

// Gives the output the shape and the rows of all the inputs together.
bool check_broadcast(struct node *node, struct status *status);

// Axis 0 is the innermost, and those that a shape lacks have size 1.
static inline int64_t size_from_end(const struct shape *shape, int axis)
{
    return axis < shape->rank ? shape->dims[shape->rank - 1 - axis] : 1;
}

// False if the sizes along some axis differ, and neither is 1.
bool broadcast_shapes(const struct shape *a, const struct shape *b, struct shape *both);

// An item takes up to `run` neighbouring elements.
struct broadcast broadcast_over(struct tensor *const *operands, size_t count,
                                const struct tensor *output, int run);
struct broadcast broadcast_of(const struct node *node, int run);

// For a variant's `fits`.
bool computes_floats(const void *job, const struct plan *plan);
bool computes_integers(const void *job, const struct plan *plan);

void lower_scalars(const struct node *node, enum function function, struct plan *plan);

// An operator with two operands that broadcast. Its other members follow the types.
#define PAIR_OP(op_name, first, second, input_dtypes, output_dtypes, ...)                          \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = (first), .dtypes = (input_dtypes), .variable_rows = true},             \
                   {.role = (second), .dtypes = (input_dtypes), .variable_rows = true}},           \
        .outputs = {{.role = "output", .dtypes = (output_dtypes)}},                                \
        .is_elementwise = true,                                                                    \
        .takes_view = elementwise_takes_view,                                                      \
        __VA_ARGS__,                                                                               \
    }
