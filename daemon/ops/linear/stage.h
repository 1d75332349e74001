// The output stage: its parameters, their rules, and what the kernels need to apply it.
#pragma once

#include "daemon/ops/rules.h"

// A table of bytes through which the stage puts its rounded result.
struct mapping {
    const struct tensor *result; // NULL if there is no table
    buffer_id table;
    bool follows_add;
};

// An add that the stage applies to its rounded result, before it stores it. The addend may lack
// the last channels.
struct residual {
    const struct tensor *addend; // NULL if there is no add
    const struct tensor *sum;
    const Armcld__V1__ArithmeticParams *params;
    bool result_first; // among the add's operands
};

// A function that the stage applies to floats, after their clamp and before any add.
struct activation {
    const char *option; // for kernels/linear/real.h; NULL if there is none
    float alpha;
    int function;  // the same as an enum function, for a kernel that decides as it runs
    bool is_gated; // the result is the input times that function of it
};

// The operands of any convolution or product. Weights are seen as [batch][column][depth].
struct linear {
    const struct tensor *input, *weights, *bias, *output; // quantize_down has no weights
    Armcld__V1__MatrixParams params;
    int64_t depth, columns, batches;
    int64_t depth_stride, column_stride, batch_stride;
    bool grouped;     // each batch has output channels of its own
    int channel_axis; // of the weights
    bool is_convolution;
    struct mapping mapping;
    struct activation activation;
    struct residual residual;
    buffer_id slopes; // of a PReLU that comes last, for floats
};

static inline int64_t linear_channels(const struct linear *linear)
{
    return linear->grouped ? linear->batches * linear->columns : linear->columns;
}

// What any add is given.
static inline const struct tensor *linear_mapped(const struct linear *linear)
{
    return linear->mapping.result && !linear->mapping.follows_add ? linear->mapping.result
                                                                  : linear->output;
}

// What the kernel writes to memory.
static inline const struct tensor *linear_stored(const struct linear *linear)
{
    if (linear->mapping.follows_add)
        return linear->mapping.result;
    return linear->residual.addend ? linear->residual.sum : linear_mapped(linear);
}

// How many of the last channels the addend lacks.
static inline int64_t missing_addends(const struct linear *linear)
{
    const struct tensor *addend = linear->residual.addend;
    return addend ? linear_channels(linear) - addend->shape.dims[3] : 0;
}

static inline bool adds_evenly(const struct linear *linear)
{
    return linear->residual.addend && linear->residual.params->ties_to_even;
}

static inline bool linear_is_float(const struct linear *linear)
{
    return dtype_in(linear->input->dtype, DTYPES_FLOAT);
}

Armcld__V1__MatrixParams stage_params_of(const Armcld__V1__ConvolutionParams *params);

// For struct op, on MatrixParams and on ConvolutionParams.
bool matrix_gives_sums(const void *params);
bool convolution_gives_sums(const void *params);

// Types alone, which can be checked before shapes.
bool stage_check_types(const struct linear *linear, struct status *status);
// The bias, the scales, the parameters and the accumulator's range.
bool stage_check(const struct linear *linear, struct status *status);

// What a lowering needs to apply the stage.
struct stage_setup {
    struct stage argument;
    buffer_id residual;     // the other addend of a fused add
    buffer_id scaling;      // a multiplier and a shift for each channel
    bool narrow;            // scaled to 8 bits, with every step inside 32 bits
    bool whole_range;       // nothing is clamped but to the output's type
    bool rectified;         // nothing is stored below the zero point
    bool large_multipliers; // some channel has no right shift
};

// Whether the stage can apply this add node to one of its operands.
bool stage_can_add(const struct node *add, const struct plan *plan);

struct stage_setup stage_plan(const struct linear *linear, struct plan *plan);
struct real_stage stage_for_reals(const struct linear *linear);
struct real_epilogue stage_real_epilogue(const struct linear *linear);
