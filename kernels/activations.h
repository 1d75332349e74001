// For floats and their vectors. Comparisons, unlike fmin and fmax, let a NaN through.
#pragma once

#define LOGISTIC_OF(type, x) (1.0F / (1.0F + exp(-(x))))
#define SWISH_OF(type, x) ((x)*LOGISTIC_OF(type, x))
#define HARD_SWISH_OF(type, x)                                                                     \
    ((x) * ((x) < -3.0F ? (type)0 : (x) > 3.0F ? (type)6 : (x) + 3.0F) / 6.0F)
#define LEAKY_RELU_OF(x, alpha) ((x) > 0.0F ? (x) : (x) * (alpha))
