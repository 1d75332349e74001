// The output stage of a convolution or product.
#pragma once

#include "kernels/abi/spare.h"

enum stage_kind {
    STAGE_NONE,
    STAGE_FIXED_POINT,
    STAGE_FLOAT_HALF_EVEN,
    STAGE_SCALE_NEAREST,
    STAGE_SCALE_FLOOR
};

// With MAPPED, the channel table ends with the result for each rounded value, signed or not.
// Entries are shorts, since an x86 compiler would load ints with its slow gather.
enum { MAP_LEAST = -128, MAP_LENGTH = 256 - MAP_LEAST };

struct scaling {
    int multiplier;
    int shift; // to the right
};

struct addend {
    SPARE_MEMBER;
    int zero_point, multiplier, shift;
};

// For integers.
struct stage {
    int kind;
    int element_bytes;
    int before, after; // added before and after scaling
    int low, high;
    int plane; // entries in each plane of the channel table
    // With RESIDUAL, the rounded result goes on through a quantized add.
    int residual_flip; // makes the other addend's bytes unsigned
    // With EVEN_ADD their multipliers are floats: the add's two factors and its offset. The shift
    // of `own` then says whether the rounded result is the first operand.
    struct addend own, residual, total;
    int total_low, total_high;
    // With SHORT_ADDEND, how many of the last channels it lacks, and its zero point as unsigned.
    int missing_addends, missing_value;
};

// For floats. A side without a bound is infinite.
struct real_range {
    float low, high;
};

// What a float product does with its sum: a clamp, and then any ACTIVATION.
struct real_stage {
    SPARE_MEMBER;
    float low, high;
    float alpha; // of a leaky ReLU
};

// With EPILOGUE, what follows that: an add with its clamp, then a PReLU.
struct real_epilogue {
    SPARE_MEMBER;
    int addend_channels; // 0 without an add; past them the addend is zeros
    int has_slopes;
    float low, high; // of the sum
};
