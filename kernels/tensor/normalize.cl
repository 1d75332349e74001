// Divides each row by its length.
#include "kernels/tensor/arithmetic.h"
#include "kernels/tensor/rows.h"

kernel void normalize_bytes(global const uchar *input, global uchar *output, int rows, int depth,
                            struct byte_encoding encoding)
{
    local int shared[MAX_TEAM];
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint start = get_global_id(0) * depth;
    uint count = rows * depth;

    int sum = 0;
    FOR_EACH_CHUNK (at) {
        int8 x = (load_bytes(input, start + at, count, encoding.flip) - encoding.zero_point) &
                 IS_IN_ROW(at);
        x *= x;
        sum = add_sat(sum, FOLD(PLUS, x));
    }
    REDUCE_IN_TEAM(int, shared, sum, add_sat(sum, other));

    // The output counts 128ths. The interpreter's two types bring in that factor at different
    // steps.
    struct fixed_point scale = inverse_square_root(sum);
    int factor = encoding.flip ? 1 : 128;
    scale.exponent += encoding.flip ? 7 : 0;
    FOR_EACH_CHUNK (at) {
        int8 x = load_bytes(input, start + at, count, encoding.flip) - encoding.zero_point;
        store_bytes(output, start + at, length - at,
                    finish_chunk(rescale_chunk(x * factor, scale), 128, 0, 255), encoding.flip);
    }
}

kernel void normalize_floats(global const float *input, global float *output, int rows, int depth)
{
    local float shared[MAX_TEAM];
    uint length = get_global_id(0) < (size_t)rows ? depth : 0;
    uint start = get_global_id(0) * depth;
    uint count = rows * depth;

    float8 sums = 0;
    FOR_EACH_CHUNK (at) {
        float8 x = load_floats(input, start + at, count);
        sums += select((float8)0, x * x, IS_IN_ROW(at));
    }
    float sum = FOLD(PLUS, sums);
    REDUCE_IN_TEAM(float, shared, sum, sum + other);

    float norm = sqrt(sum);
    norm = norm < 1e-6F ? 1e-6F : norm;
    FOR_EACH_CHUNK (at)
        store_floats(output, start + at, length - at, load_floats(input, start + at, count) / norm);
}
