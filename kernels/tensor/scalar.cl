// Element-wise functions one element at a time: those that are rare or long, and all on plain
// integers. A function of fewer operands is given its first in place of the others.
#include "kernels/detection/exact_math.h"
#include "kernels/tensor/fixed_functions.h"
#include "kernels/tensor/scalars.h"
#include "kernels/tensor/spans.h"

#define COMPARISON_CASES(a, b)                                                                     \
    case FUNCTION_EQUAL:                                                                           \
        return a == b;                                                                             \
    case FUNCTION_NOT_EQUAL:                                                                       \
        return a != b;                                                                             \
    case FUNCTION_LESS:                                                                            \
        return a < b;                                                                              \
    case FUNCTION_LESS_EQUAL:                                                                      \
        return a <= b;                                                                             \
    case FUNCTION_GREATER:                                                                         \
        return a > b;                                                                              \
    case FUNCTION_GREATER_EQUAL:                                                                   \
        return a >= b

// Whether a division that truncates, and leaves `rest`, has rounded up.
#define ROUNDED_UP(rest, divisor) ((rest) != 0 && ((rest) < 0) != ((divisor) < 0))

// The rounded quotient may be whole though the true one is just below. The remainder is exact.
static float floor_quotient(float a, float b)
{
    float quotient = exact_divide(a, b), rest = fmod(a, b);
    if (!(fabs(quotient) < 0x1p22F) || isinf(b))
        return floor(quotient);
    return rint(exact_divide(a - rest, b)) - ROUNDED_UP(rest, b);
}

static float evaluate_floats(int function, float a, float b)
{
    switch (function) {
        COMPARISON_CASES(a, b);
    case FUNCTION_DIV:
        return exact_divide(a, b);
    case FUNCTION_FLOOR_DIV:
        return floor_quotient(a, b);
    case FUNCTION_FLOOR_MOD:
        a = fmod(a, b);
        return ROUNDED_UP(a, b) ? a + b : a;
    case FUNCTION_POW:
        return pow(a, b);
    case FUNCTION_SIGN:
        return (a > 0) - (a < 0);
    case FUNCTION_SQRT:
        return sqrt(a);
    case FUNCTION_RSQRT:
        return rsqrt(a);
    case FUNCTION_LOG:
        return log(a);
    case FUNCTION_SIN:
        return sin(a);
    case FUNCTION_COS:
        return cos(a);
    case FUNCTION_FLOOR:
        return floor(a);
    case FUNCTION_CEIL:
        return ceil(a);
    case FUNCTION_ROUND:
        return rint(a);
    case FUNCTION_GELU:
        return 0.5F * a * erfc(a * -M_SQRT1_2_F);
    case FUNCTION_GELU_TANH:
        return 0.5F * a * (1 + tanh(M_2_SQRTPI_F * M_SQRT1_2_F * (a + 0.044715F * a * a * a)));
    default:
        return a;
    }
}

kernel void scalar_floats(global const uchar *a, global const uchar *b, global uchar *output,
                          struct broadcast shape, struct scalar_args args)
{
    if (get_global_id(0) >= (size_t)shape.items)
        return;
    struct span span = find_span(&shape);
    for (int i = 0; i < span.length; i++) {
        float x = evaluate_floats(args.function,
                                  load_float(a, span.a + i * shape.stride[0][0], args.from),
                                  load_float(b, span.b + i * shape.stride[1][0], args.from));
        x = x < args.low ? args.low : x > args.high ? args.high : x;
        if (args.to <= STORAGE_F16)
            store_float(output, span.output + i, args.to, x);
        else
            store_integer(output, span.output + i, args.to,
                          args.to == STORAGE_BOOL ? x != 0
                                                  : saturate_to(args.to, truncate_float(x)));
    }
}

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
    case FUNCTION_SQUARE:
        return (ulong)a * b;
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
        return a < 0 ? -(ulong)a : (ulong)a;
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
    rescale.exponent -= 31 - clz(b) + headroom;
    return rescale.exponent < -31
               ? 0
               : scale_fixed_point(multiply_high((uint)a << headroom, reciprocal), rescale);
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
    struct span span = find_span(&shape);
    long low = truncate_float(args.low), high = truncate_float(args.high);
    for (int i = 0; i < span.length; i++) {
        long x = load_integer(a, span.a + i * shape.stride[0][0], args.from);
        long y = load_integer(b, span.b + i * shape.stride[1][0], args.from);
        if (args.function == FUNCTION_SELECT)
            x = condition[span.c + i * shape.stride[2][0]] ? x : y;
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
