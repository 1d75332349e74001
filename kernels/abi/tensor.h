// What the host hands to the tensor kernels by value.
#pragma once

#include "kernels/abi/fixed_point.h"
#include "kernels/abi/function.h"
#include "kernels/abi/spacing.h"

#define MAX_AXES 6
#define CHUNK 8         // the neighbouring elements that one work-item computes together
#define MAX_TEAM 128    // the most work-items in a group that shares a reduction
#define JOINED_INPUTS 8 // the inputs of a concatenation that one dispatch copies
#define SHORT_ROW 32    // the longest that a CPU's work-item takes one element at a time
#define MAX_OPERANDS 6  // of an element-wise kernel

// The bits by which 8-bit operands are widened before they are brought to one scale.
#define ADD_HEADROOM 20
#define COMPARE_HEADROOM 8
#define SQUARE_HEADROOM 7

// Kernels see 8-bit values as unsigned: a signed one has its top bit flipped, which adds 128 to it
// and to its zero point.
struct byte_encoding {
    int flip, zero_point;
};

// The output's coordinate c is the source's c - before, or padding if that is not below `extent`.
// Axes are innermost first, and everything counts units of `unit` bytes.
struct gather_args {
    int rank, unit;
    int size[MAX_AXES], stride[MAX_AXES], before[MAX_AXES], extent[MAX_AXES];
    int start;
    int fill;
    int value_size; // of the element that is the padding in place of `fill`, or 0
    int items, run, runs_per_row;
};

struct joined_input {
    int begin, width; // its columns among this dispatch's, in units
    struct spacing from;
    int to; // where its first row goes
    int is_rescaled;
    float scale, bias;
};

struct join_args {
    struct joined_input inputs[JOINED_INPUTS];
    int unit;
    int columns, output_pitch;
    int items, run, runs_per_row;
    int lowest, zero_point; // of an 8-bit output, as stored
};

// Axes are innermost first. A stride is 0 where an operand is broadcast, and the first is 0 or 1.
struct broadcast {
    int rank;
    int size[MAX_AXES];
    struct strided {
        int start, stride[MAX_AXES];
        int count; // of the whole buffer
    } operands[MAX_OPERANDS], output;
    int items, run, runs_per_row;
};

struct binary_quantization {
    int function;
    struct byte_encoding a, b, output;
    struct fixed_point a_rescale, b_rescale, output_rescale;
    int low, high;
};

// Arithmetic on stored bytes in binary32. A product has only the factor `a`.
struct ratios {
    int multiplies, flip;
    float a, b, offset;
    float a_zero_point, b_zero_point;
    float low, high;
};

struct scalar_args {
    int function;
    int from, to;    // each an enum storage
    float low, high; // real for floats, stored for integers
    int is_quantized;
    int a_zero_point, b_zero_point, output_zero_point;
    struct fixed_point a_rescale, b_rescale, output_rescale;
};

struct convert_args {
    int count, run;
    int from, to; // each an enum storage
    float from_scale, to_scale;
    int from_zero_point, to_zero_point;
    struct fixed_point rescale;   // between two quantized types
    int channels, channel_stride; // of a per-channel input; no channels otherwise
};

enum pool_function { POOL_MAX, POOL_AVERAGE, POOL_MEAN };

// Pairs are [height, width].
struct pool_args {
    int function;
    int input[2], output[2], size[2], stride[2], before[2];
    int channels, input_count, items;
    int is_half;
    struct spacing from, to; // of the pixels
    struct byte_encoding input_encoding, output_encoding;
    struct fixed_point rescale; // of a mean
    float low, high;            // real for floats, stored for bytes
};

struct resize_args {
    int input[2], output[2];
    float scale[2];
    int scale_q10[2];
    int half_pixel_centers, align_corners;
    int channels; // elements, or units for the nearest neighbour
    int unit, is_half;
    struct spacing from, to; // of the pixels
    int input_count, items, run, runs_per_pixel;
};

// The input is [outer, depth, inner] and the output [outer, parts, inner]: each part combines
// `span` elements.
struct reduce_args {
    int function;
    int depth, inner, span, parts, items;
    int from, to; // each an enum storage
    int from_zero_point, to_zero_point;
    int divisor;
    int is_scaled;
    struct fixed_point rescale;
};

// One step of a merge sort that keeps the best `k`. Each list that it reads holds the best of
// `span` neighbours in a row, and `fan_in` of them become one.
struct merge_args {
    int storage;
    int depth, k, span, fan_in;
    int lists, capacity;               // in a row, and the places in each
    int merged_lists, merged_capacity; // the same, of those that it writes
    int items;
};
