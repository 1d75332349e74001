// Max pooling on AVX2. An item takes a whole output row. A pixel has at least a vector of channels,
// and its last vector overlaps the others.
#include "kernels/tensor/chunks.h"

// `LOAD` and `STORE` take an offset.
#define POOL_ROW(type, lanes, least, lowest, highest, LOAD, STORE)                                 \
    const uint row = get_global_id(0), image = row / args.output[0], channels = args.channels;     \
    const int top = (row - image * args.output[0]) * args.stride[0] - args.before[0];              \
    const int height = SMALLER(top + args.size[0], args.input[0]) - LARGER(top, 0);                \
    const uint pitch = args.from.pitch, line = args.input[1] * pitch;                              \
    input += args.from.start + (image * args.input[0] + LARGER(top, 0)) * line;                    \
    output += args.to.start + row * args.output[1] * args.to.pitch;                                \
    for (int column = 0; column < args.output[1]; column++, output += args.to.pitch) {             \
        const int left = column * args.stride[1] - args.before[1];                                 \
        const uint first = LARGER(left, 0) * pitch,                                                \
                   end = SMALLER(left + args.size[1], args.input[1]) * pitch;                      \
        for (uint i = 0; i < channels; i += lanes) {                                               \
            const uint at = SMALLER(i, channels - lanes);                                          \
            type best = least;                                                                     \
            for (int y = 0; y < height; y++)                                                       \
                _Pragma("clang loop unroll(disable)") for (uint x = first; x < end; x += pitch)    \
                    best = LARGER(best, LOAD(y * line + x + at));                                  \
            best = best < lowest ? (type)lowest : best > highest ? (type)highest : best;           \
            STORE(best, at);                                                                       \
        }                                                                                          \
    }

kernel void max_pool_byte_rows(global const uchar *restrict input, global uchar *restrict output,
                               struct pool_args args)
{
    const uchar flip = args.input_encoding.flip, low = args.low, high = args.high;
#define LOAD_BYTES(offset) (LOAD_VECTOR(global, uchar16, input + (offset)) ^ flip)
#define STORE_BYTES(value, offset) STORE_VECTOR(global, uchar16, value ^ flip, output + offset)
    POOL_ROW(uchar16, 16, 0, low, high, LOAD_BYTES, STORE_BYTES)
}

kernel void max_pool_float_rows(global const float *restrict input, global float *restrict output,
                                struct pool_args args)
{
#define LOAD_FLOATS(offset) LOAD_LOOSE(float, input + (offset))
#define STORE_FLOATS(value, offset) STORE_LOOSE(float, value, output + offset)
    POOL_ROW(float8, 8, -INFINITY, args.low, args.high, LOAD_FLOATS, STORE_FLOATS)
}
