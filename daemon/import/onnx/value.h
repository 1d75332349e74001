// What a name in an ONNX graph stands for.
//
// The size of one axis may depend on the data, as after NonZero. The tensor then has the largest
// size, and a length beside it counts, on the device, how much of that axis is real. The rest holds
// leftovers of the same run, so whatever works along that axis must mask them.
#pragma once

#include "daemon/passes/compose.h"

struct length {
    int64_t most;
    struct tensor *count;  // one S32; NULL until it is needed, if there is a base
    struct length *base;   // this is to that as the two `most` are
    struct length *within; // if that is 0, so is this
    struct tensor *mask;   // once it was needed: a BOOL for each place
    // An NMS picks only as many as its length's readers need.
    int32_t *picks, most_picks;
};

// What is known at load of a number that is computed from lengths.
struct size {
    double low, high;
    struct length *length;  // if not NULL, the number is to `high` as that length is to its most
    struct length *is_zero; // if not NULL, the number is true just when that length is 0
};

struct value {
    struct tensor *tensor;    // NULL for an input that is left out
    struct length *length;    // NULL if the shape is fixed
    int axis;                 // of the length
    const struct size *sizes; // for each element, or NULL
    bool is_natural;          // no element is negative
};

struct values {
    const struct value *items;
    size_t count;
};
#define VALUES(...)                                                                                \
    ((struct values){(struct value[]){__VA_ARGS__}, COUNT_OF(((struct value[]){__VA_ARGS__}))})

static inline struct value value_of(struct tensor *tensor)
{
    return (struct value){.tensor = tensor};
}

static inline const struct shape *value_shape(struct value value)
{
    return &value.tensor->shape;
}

static inline int value_rank(struct value value)
{
    return value.tensor->shape.rank;
}

static inline bool varies_along(struct value value, int axis)
{
    return value.length && value.axis == axis;
}
