// Division and exp that give the same bits on every device. Some devices flush subnormal numbers
// and some do not fuse fma, so these flush them everywhere and use no fma.
#pragma once

#pragma OPENCL FP_CONTRACT OFF

#define SIGN_BIT 0x80000000U
#define FRACTION_BITS 0x007fffffU
#define IMPLICIT_BIT 0x00800000U

static int biased_exponent(float x)
{
    return (as_uint(x) >> 23) & 0xff;
}

static float signed_zero(float x)
{
    return as_float(as_uint(x) & SIGN_BIT);
}

// FLT_MIN goes too: whether a smaller result was rounded up to it depends on the device.
static float flush_tiny(float x)
{
    return (as_uint(x) & ~SIGN_BIT) <= IMPLICIT_BIT ? signed_zero(x) : x;
}

// x * 2^power
static float times_power_of_two(float x, int power)
{
    int exponent = biased_exponent(x);
    return exponent == 0xff                         ? x
           : exponent == 0 || exponent + power <= 0 ? signed_zero(x)
           : exponent + power >= 0xff               ? copysign(INFINITY, x)
                                      : flush_tiny(as_float(as_uint(x) + ((uint)power << 23)));
}

// Correctly rounded. A program built with -cl-fp32-correctly-rounded-divide-sqrt may define
// NATIVE_DIVIDE for speed.
static float exact_divide(float a, float b)
{
    a = flush_tiny(a);
    b = flush_tiny(b);
#ifdef NATIVE_DIVIDE
    return flush_tiny(a / b);
#else
    uint sign = (as_uint(a) ^ as_uint(b)) & SIGN_BIT;
    int top = (as_uint(a) & FRACTION_BITS) | IMPLICIT_BIT;
    int bottom = (as_uint(b) & FRACTION_BITS) | IMPLICIT_BIT;
    int doubled = top < bottom;
    top <<= doubled;
    // The device's quotient is a few units off. From just below it, the remainder fits in 32 bits.
    uint quotient = (uint)((float)top / (float)bottom * 0x1p23F) - 16;
    uint remainder = ((uint)top << 23) - quotient * bottom;
    quotient += (remainder + bottom / 2) / bottom; // a quotient is never half way between floats
    float fraction = as_float(sign | (as_uint(1.0F) + quotient - IMPLICIT_BIT));
    return isnan(a) || isnan(b) || (a == 0 && b == 0) || (isinf(a) && isinf(b)) ? NAN
           : a == 0 || isinf(b)                                                 ? as_float(sign)
           : b == 0 || isinf(a)
               ? as_float(sign | as_uint(INFINITY))
               : times_power_of_two(fraction, biased_exponent(a) - biased_exponent(b) - doubled);
#endif
}

// (high + low) * 2^power, to about 47 bits.
struct wide_float {
    float high, low;
    int power;
};

static long high_product(long a, long b)
{
#if defined(__x86_64__) || defined(__aarch64__)
    return (long)((__int128)a * b >>
                  64); // one instruction, where PoCL's mul_hi takes four products
#else
    return mul_hi(a, b);
#endif
}

// exp(high + low), in 64-bit fixed point. The argument is held within +-127.
static struct wide_float wide_exp(float high, float low)
{
    const long ln2_q56 = 0xb17217f7d1cf7aL;
    const long one = 1L << 62;
    if (!(fabs(high) < 127)) {
        high = copysign(127.0F, high);
        low = 0;
    }
    int power = (int)rint(high * M_LOG2E_F);
    long rest_q64 = ((long)(high * 0x1p56F) + (long)(low * 0x1p56F) - power * ln2_q56) * 256;

    long sum = one / 479001600;
    sum = one / 39916800 + high_product(sum, rest_q64);
    sum = one / 3628800 + high_product(sum, rest_q64);
    sum = one / 362880 + high_product(sum, rest_q64);
    sum = one / 40320 + high_product(sum, rest_q64);
    sum = one / 5040 + high_product(sum, rest_q64);
    sum = one / 720 + high_product(sum, rest_q64);
    sum = one / 120 + high_product(sum, rest_q64);
    sum = one / 24 + high_product(sum, rest_q64);
    sum = one / 6 + high_product(sum, rest_q64);
    sum = one / 2 + high_product(sum, rest_q64);
    sum = one + high_product(sum, rest_q64);
    sum = one + high_product(sum, rest_q64);

    // The lowest bit stands for all that was cut off, so that the conversion rounds only once.
    float rounded = (float)((int)(sum >> 32) | ((uint)sum != 0));
    float left_over = (float)(int)((sum - ((long)(int)rounded << 32)) >> 8);
    struct wide_float result = {rounded * 0x1p-30F, left_over * 0x1p-54F, power};
    return result;
}

// The nearest float to exp(x).
static float exact_exp(float x)
{
    struct wide_float result = wide_exp(x, 0);
    return isnan(x) ? NAN : times_power_of_two(result.high, result.power);
}
