// Mathematical functions of one operand.
#include "daemon/ops/tensor/unary.h"

#define DTYPES_SIGNED (DTYPES_REAL | DTYPES_WIDE | DTYPE_BIT(S8))

TABULATED_OP(neg, NEG, DTYPES_SIGNED, -x);
TABULATED_OP(sign, SIGN, DTYPES_SIGNED, (float)((x > 0) - (x < 0)));
TABULATED_OP(square, SQUARE, DTYPES_SIGNED, (x * x));
TABULATED_OP(sqrt, SQRT, DTYPES_REAL, sqrtf(x));
TABULATED_OP(exp, EXP, DTYPES_REAL, expf(x));
TABULATED_OP(log, LOG, DTYPES_REAL, x > 0 ? logf(x) : -INFINITY);
TABULATED_OP(sin, SIN, DTYPES_REAL, sinf(x));
TABULATED_OP(cos, COS, DTYPES_REAL, cosf(x));
TABULATED_OP(floor, FLOOR, DTYPES_REAL, floorf(x));
TABULATED_OP(ceil, CEIL, DTYPES_REAL, ceilf(x));
TABULATED_OP(round, ROUND, DTYPES_REAL, rintf(x));
TABULATED_OP(erf, ERF, DTYPES_REAL, erff(x));

static int32_t abs_steps(const struct node *node, int32_t steps)
{
    return host_rescale(abs(steps), fixed_point_of(input_scale(node) / output_scale(node)));
}

UNARY_OP(abs, ABS, DTYPES_SIGNED);

// 2^20 / sqrt(x) for x up to 255: the host's form of inverse_square_root in fixed_functions.h.
static int32_t inverse_root(int32_t x)
{
    if (x == 1)
        return 1 << 20;
    const int pairs = (__builtin_clz((unsigned)x) - 1) / 2 - 1;
    int32_t estimate = 1 << 28;
    for (int step = 0; step < 5; step++) {
        const int32_t cube =
            64 * host_multiply_high(host_multiply_high(estimate, estimate), estimate);
        estimate = 8 * (host_multiply_high(3 << 27, estimate) -
                        host_multiply_high(x << (2 * pairs - 2), cube));
    }
    return host_multiply_high(1 << (9 + pairs), host_multiply_high(estimate, 1518500250));
}

static int32_t rsqrt_steps(const struct node *node, int32_t steps)
{
    if (steps <= 0)
        return UINT8_MAX;
    const double scale = 1.0 / (sqrtf(input_scale(node)) * output_scale(node));
    return host_rescale(inverse_root(steps), fixed_point_of(scale / 0x1p20));
}

UNARY_OP(rsqrt, RSQRT, DTYPES_REAL);
