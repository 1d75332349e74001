// See scalar.h.
#include "kernels/detection/exact_math.h"
#include "kernels/tensor/scalar.h"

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
    case FUNCTION_ERF:
        return erf(a);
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
    struct span span = find_span(&shape, 2);
    for (int i = 0; i < span.length; i++) {
        float x = evaluate_floats(
            args.function,
            load_float(a, span.operands[0] + i * shape.operands[0].stride[0], args.from),
            load_float(b, span.operands[1] + i * shape.operands[1].stride[0], args.from));
        x = x < args.low ? args.low : x > args.high ? args.high : x;
        if (args.to <= STORAGE_F16)
            store_float(output, span.output + i, args.to, x);
        else
            store_integer(output, span.output + i, args.to,
                          args.to == STORAGE_BOOL ? x != 0
                                                  : saturate_to(args.to, truncate_float(x)));
    }
}
