// One step of a reduction along an axis. A team shares the elements of one output.
#include "kernels/fixed_point.h"
#include "kernels/primitives.h"
#include "kernels/tensor/storage.h"
#include "kernels/tensor/teams.h"

// A work-item without an output has no elements.
struct part {
    uint first;
    int length;
};

INLINE struct part find_part(const struct reduce_args *args)
{
    uint item = get_global_id(0), slice = item / args->inner, outer = slice / args->parts;
    int skipped = (slice - outer * args->parts) * args->span;
    struct part part = {
        (outer * args->depth + skipped) * args->inner + item - slice * args->inner,
        get_global_id(0) < (size_t)args->items ? min(args->span, args->depth - skipped) : 0};
    return part;
}

#define FOR_EACH_ELEMENT(at)                                                                       \
    for (uint i = get_local_id(1), at = part.first + i * args.inner; i < (uint)part.length;        \
         i += get_local_size(1), at += get_local_size(1) * args.inner)

#define HAS_OUTPUT (get_local_id(1) == 0 && get_global_id(0) < (size_t)args.items)

// `wrapping` is the type in which sums and products may overflow.
#define COMBINE(wrapping, a, b)                                                                    \
    (args.function == FUNCTION_ADD                                 ? (wrapping)(a) + (b)           \
     : args.function == FUNCTION_MUL                               ? (wrapping)(a) * (b)           \
     : (args.function == FUNCTION_MAXIMUM ? (b) > (a) : (b) < (a)) ? (wrapping)(b)                 \
                                                                   : (wrapping)(a))

#define IDENTITY(lowest, highest)                                                                  \
    (args.function == FUNCTION_MAXIMUM   ? (lowest)                                                \
     : args.function == FUNCTION_MINIMUM ? (highest)                                               \
                                         : args.function == FUNCTION_MUL)

kernel void reduce_floats(global const float *input, global float *output, struct reduce_args args)
{
    local float shared[MAX_TEAM];
    struct part part = find_part(&args);
    float total = IDENTITY(-INFINITY, INFINITY);
    FOR_EACH_ELEMENT (at) {
        float value = input[at];
        total = COMBINE(float, total, value);
    }
    REDUCE_IN_TEAM(float, shared, total, COMBINE(float, total, other));
    if (HAS_OUTPUT)
        output[get_global_id(0)] = args.divisor > 1 ? total / args.divisor : total;
}

kernel void moments(global const float *input, global float *means, global float *variances,
                    struct reduce_args args)
{
    local float shared[MAX_TEAM];
    struct part part = find_part(&args);
    float mean = 0, variance = 0;
    FOR_EACH_ELEMENT (at)
        mean += input[at];
    REDUCE_IN_TEAM(float, shared, mean, mean + other);
    mean /= args.depth;
    FOR_EACH_ELEMENT (at)
        variance += (input[at] - mean) * (input[at] - mean);
    REDUCE_IN_TEAM(float, shared, variance, variance + other);
    if (HAS_OUTPUT) {
        means[get_global_id(0)] = mean;
        variances[get_global_id(0)] = variance / args.depth;
    }
}

kernel void reduce_integers(global const uchar *input, global uchar *output,
                            struct reduce_args args)
{
    local long shared[MAX_TEAM];
    struct part part = find_part(&args);
    long total = IDENTITY(saturate_to(args.from, LONG_MIN), saturate_to(args.from, LONG_MAX));
    FOR_EACH_ELEMENT (at) {
        long value = load_integer(input, at, args.from) - args.from_zero_point;
        total = COMBINE(ulong, total, value);
    }
    REDUCE_IN_TEAM(long, shared, total, COMBINE(ulong, total, other));
    if (!HAS_OUTPUT)
        return;
    if (args.is_scaled)
        total = saturate_to(args.to,
                            (long)scale_fixed_point((int)total, args.rescale) + args.to_zero_point);
    else if (args.divisor > 1)
        total /= args.divisor;
    store_integer(output, get_global_id(0), args.to, total);
}

// With 15 bits of the multiplier, and one rounding.
static long scale_product(long x, struct fixed_point scale)
{
    int shift = clamp(15 - scale.exponent, 1, 62);
    long multiplier = min(((long)scale.multiplier + 0x8000) >> 16, 0x7fffL);
    return saturate_to(STORAGE_S32, (x * multiplier + (1L << (shift - 1))) >> shift);
}

kernel void multiply_bytes(global const uchar *input, global uchar *output, struct reduce_args args)
{
    struct part part = find_part(&args);
    long product = 0;
    FOR_EACH_ELEMENT (at) {
        long factor = load_integer(input, at, args.from) - args.from_zero_point;
        product = i ? scale_product(product * factor, args.rescale) : factor;
    }
    if (HAS_OUTPUT)
        store_integer(
            output, get_global_id(0), args.to,
            saturate_to(args.to, scale_product(product, args.rescale) + args.to_zero_point));
}
