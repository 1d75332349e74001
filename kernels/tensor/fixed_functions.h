// gemmlowp's reciprocal, and TensorFlow Lite's inverse square root and logarithm, to the last bit.
#pragma once

#include "kernels/fixed_point.h"

#define SQRT_HALF 1518500250 // with 31 fraction bits

static int shift_left_saturating(int x, int bits)
{
    int most = INT_MAX >> bits;
    return x > most ? INT_MAX : x < -most ? INT_MIN : x * (1 << bits);
}

// 1 / (1 + x), both with 31 fraction bits, by three Newton steps that keep 29.
static int reciprocal_of_one_plus(int x)
{
    int half_denominator = (int)(((uint)x + 0x80000000U) >> 1);
    int estimate = 1515870810 + multiply_high(half_denominator, -1010580540); // 48/17, -32/17
    for (int step = 0; step < 3; step++) {
        int error = (1 << 29) - multiply_high(half_denominator, estimate);
        estimate += multiply_high(estimate, error) * 4;
    }
    return add_sat(estimate, estimate);
}

// The scale 1 / sqrt(x), by five Newton steps that keep 28 fraction bits. Below 2, it is 1.
static struct fixed_point inverse_square_root(int x)
{
    struct fixed_point scale = {INT_MAX, 0};
    if (x < 2)
        return scale;
    // Powers of 4 bring x between 2^27 and 2^29.
    int pairs = (clz(x) - 1) / 2 - 1;
    int half_x = shift_right_rounding((pairs < 0 ? x >> 2 : x << 2 * pairs) >> 1, 1);
    int estimate = 1 << 28;
    for (int step = 0; step < 5; step++) {
        int cube = multiply_high(multiply_high(estimate, estimate), estimate);
        estimate = shift_left_saturating(multiply_high(3 << 27, estimate) -
                                             multiply_high(half_x, shift_left_saturating(cube, 6)),
                                         3);
    }
    scale.multiplier = multiply_high(estimate, SQRT_HALF) << max(pairs - 11, 0);
    scale.exponent = min(pairs - 11, 0);
    return scale;
}

// Of a number from 1 up, from 19 fraction bits to 26. It is split into a power of sqrt(2) and a
// rest near 2^-1/4, whose logarithm is a quotient of polynomials.
static int fixed_logarithm(int x)
{
    const int ln_2 = 1488522236, centre = 1805811301;
    int whole_shift = clz(x) - 1, half_shift = clz(multiply_high(x, SQRT_HALF)) - 1;
    int rest = min(shift_left_saturating(multiply_high(x << whole_shift, SQRT_HALF), 1),
                   shift_left_saturating(x, half_shift));
    int quarters = max(4 * (11 - whole_shift) + 1, 4 * (12 - half_shift) - 1);

    int middle = (int)(((long)rest + centre + 1) / 2);
    int offset = 2 * (rest - centre), square = multiply_high(offset, offset);
    int numerator =
        multiply_high(offset, rest) + multiply_high(multiply_high(offset, square), 117049297);
    int excess = multiply_high(middle, 1057819769 + offset + multiply_high(127690142, square)) +
                 multiply_high(638450708, offset);
    return 2 * (multiply_high(quarters * (1 << 23), ln_2) +
                multiply_high(shift_right_rounding(numerator, 6), reciprocal_of_one_plus(excess)));
}
