// Bilinear resizing of bytes on AVX2. An item takes a whole output row, a chunk of channels at a
// time, and blends down only when it comes to new input columns. A pixel has at least a chunk, and
// its last chunk overlaps the others.
#include "kernels/tensor/bilinear.h"

#define PIECE 128 // columns whose neighbours are worked out together

// Each side's two pixels. Unsigned ones are weighted one by one, as in BLEND.
struct sides {
    float8 upper[2], lower[2];
    int8 blended[2];
};

INLINE void load_side(struct sides *sides, int side, global const uchar *from, uint line,
                      struct neighbours y, bool is_signed)
{
    global const uchar *upper = from + y.low * line, *lower = from + y.high * line;
    if (is_signed) {
        sides->blended[side] = CONVERT(int, LOAD_LOOSE(char, upper)) * (1024 - y.weight_q10) +
                               CONVERT(int, LOAD_LOOSE(char, lower)) * y.weight_q10;
    } else {
        sides->upper[side] = CONVERT(float, LOAD_LOOSE(uchar, upper)) * (1 - y.weight);
        sides->lower[side] = CONVERT(float, LOAD_LOOSE(uchar, lower)) * y.weight;
    }
}

INLINE int8 blend_across(const struct sides *sides, struct neighbours x, bool is_signed)
{
    if (!is_signed)
        return CONVERT(int, sides->upper[0] * (1 - x.weight) + sides->lower[0] * (1 - x.weight) +
                                sides->upper[1] * x.weight + sides->lower[1] * x.weight + 0.5F);
    const int8 blend =
        sides->blended[0] * 1024 + (sides->blended[1] - sides->blended[0]) * x.weight_q10;
    return round_blend(blend);
}

INLINE struct neighbours neighbours_of(const struct resize_args *args, int axis, int position,
                                       bool is_signed)
{
    return is_signed ? fixed_neighbours(args, axis, position)
                     : real_neighbours(args, axis, position);
}

INLINE void resize_row(global const uchar *restrict input, global uchar *restrict output,
                       struct resize_args args, bool is_signed)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    const uint row = get_global_id(0), image = row / args.output[0], channels = args.channels;
    const struct neighbours y = neighbours_of(&args, 0, row - image * args.output[0], is_signed);
    const uint line = args.input[1] * channels;
    input += image * args.input[0] * line;
    output += row * args.output[1] * channels;
    for (int first = 0; first < args.output[1]; first += PIECE, output += PIECE * channels) {
        const int count = SMALLER(PIECE, args.output[1] - first);
        struct neighbours columns[PIECE];
        for (int column = 0; column < count; column++)
            columns[column] = neighbours_of(&args, 1, first + column, is_signed);
        for (uint i = 0; i < channels; i += CHUNK) {
            const uint at = SMALLER(i, channels - CHUNK);
            struct sides sides;
            for (int column = 0, low = -1, high = -1; column < count; column++) {
                const struct neighbours x = columns[column];
                if (x.low != low || x.high != high) {
                    load_side(&sides, 0, input + (low = x.low) * channels + at, line, y, is_signed);
                    load_side(&sides, 1, input + (high = x.high) * channels + at, line, y,
                              is_signed);
                }
                STORE_LOOSE(uchar, CONVERT(uchar, blend_across(&sides, x, is_signed)),
                            output + column * channels + at);
            }
        }
    }
}

kernel void bilinear_unsigned_rows(global const uchar *input, global uchar *output,
                                   struct resize_args args)
{
    resize_row(input, output, args, false);
}

kernel void bilinear_signed_rows(global const uchar *input, global uchar *output,
                                 struct resize_args args)
{
    resize_row(input, output, args, true);
}
