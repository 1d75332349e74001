// A scale as integers.
#pragma once

// real = multiplier * 2^(exponent - 31), with the multiplier's size in [2^30, 2^31), or 0.
struct fixed_point {
    int multiplier, exponent;
};
