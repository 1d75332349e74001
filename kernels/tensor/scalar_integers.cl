// See scalar.h.
#include "kernels/tensor/fixed_functions.h"
#include "kernels/tensor/scalar.h"

// A negative power is the truncated quotient.
static long integer_power(long base, long exponent)
{
    if (exponent < 0 && base != 1 && base != -1)
        return 0;
    ulong result = 1, factor = base;
    for (ulong bits = exponent; bits; bits >>= 1, factor *= factor)
        result *= bits & 1 ? factor : 1;
    return result;
}

// The hardware may trap on the two divisors that are set apart.
static long integer_division(int function, long a, long b)
{
    if (b == 0 || b == -1)
        return function == FUNCTION_FLOOR_MOD ? 0 : (ulong)a * b;
    long quotient = a / b, rest = a - quotient * b;
    if (function == FUNCTION_FLOOR_MOD)
        return ROUNDED_UP(rest, b) ? rest + b : rest;
    return quotient - (function == FUNCTION_FLOOR_DIV && ROUNDED_UP(rest, b));
}

// Arithmetic is unsigned, so that it may wrap.
static long evaluate_integers(int function, long a, long b)
{
    ulong difference = (ulong)a - b;
    switch (function) {
        COMPARISON_CASES(a, b);
    case FUNCTION_ADD:
        return (ulong)a + b;
    case FUNCTION_SUB:
        return difference;
    case FUNCTION_MUL:
        return (ulong)a * b;
    case FUNCTION_SQUARE:
        return (ulong)a * a;
    case FUNCTION_MINIMUM:
        return a < b ? a : b;
    case FUNCTION_MAXIMUM:
        return a > b ? a : b;
    case FUNCTION_SQUARED_DIFFERENCE:
        return difference * difference;
    case FUNCTION_DIV:
    case FUNCTION_FLOOR_DIV:
    case FUNCTION_FLOOR_MOD:
        return integer_division(function, a, b);
    case FUNCTION_POW:
        return integer_power(a, b);
    case FUNCTION_NEG:
        return -(ulong)a;
    case FUNCTION_ABS:
        return abs(a);
    case FUNCTION_SIGN:
        return (a > 0) - (a < 0);
    case FUNCTION_NOT:
        return !a;
    default:
        return a;
    }
}

// The dividend is widened as far as it goes, and multiplied by the divisor's reciprocal.
static int quantized_quotient(int a, int b, struct fixed_point rescale)
{
    if (a == 0 || b == 0)
        return a * 256;
    if (b < 0) {
        a = -a;
        b = -b;
    }
    int reciprocal = reciprocal_of_one_plus(((uint)b << clz(b)) - 0x80000000U);
    int headroom = clz(a < 0 ? 2 * -a - 1 : 2 * a);
    // A copy, since rusticl 22 lets a change to the parameter reach the caller's struct.
    struct fixed_point scale = {rescale.multiplier, rescale.exponent - (31 - clz(b)) - headroom};
    return scale.exponent < -31
               ? 0
               : scale_fixed_point(multiply_high((uint)a << headroom, reciprocal), scale);
}

static long evaluate_quantized(const struct scalar_args *args, int a, int b)
{
    a -= args->a_zero_point;
    b -= args->b_zero_point;
    if (args->function == FUNCTION_DIV)
        return (long)quantized_quotient(a, b, args->output_rescale) + args->output_zero_point;
    return evaluate_integers(args->function,
                             scale_fixed_point(a * (1 << COMPARE_HEADROOM), args->a_rescale),
                             scale_fixed_point(b * (1 << COMPARE_HEADROOM), args->b_rescale));
}

kernel void scalar_integers(global const uchar *a, global const uchar *b,
                            global const uchar *condition, global uchar *output,
                            struct broadcast shape, struct scalar_args args)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape, 3);
    long low = truncate_float(args.low), high = truncate_float(args.high);
    for (int i = 0; i < span.length; i++) {
        long x = load_integer(a, span.operands[0] + i * shape.operands[0].stride[0], args.from);
        long y = load_integer(b, span.operands[1] + i * shape.operands[1].stride[0], args.from);
        if (args.function == FUNCTION_SELECT)
            x = condition[span.operands[2] + i * shape.operands[2].stride[0]] ? x : y;
        else if (args.is_quantized)
            x = evaluate_quantized(&args, (int)x, (int)y);
        else
            x = evaluate_integers(args.function, x, y);
        x = x < low ? low : x > high ? high : x;
        if (args.to <= STORAGE_F16)
            store_float(output, span.output + i, args.to, (float)x);
        else
            store_integer(output, span.output + i, args.to, x);
    }
}
