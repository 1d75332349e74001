// Bilinear resizing of unsigned bytes on AVX2.
#include "kernels/tensor/bilinear.h"

// An item takes a whole output row. A pixel has at least a chunk of channels, and its last chunk
// overlaps the others.
kernel void bilinear_unsigned_rows(global const uchar *restrict input,
                                   global uchar *restrict output, struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint row = get_global_id(0), image = row / args.output[0], channels = args.channels;
    struct neighbours y = real_neighbours(&args, 0, row - image * args.output[0]);
    uint line = args.input[1] * channels;
    input += image * args.input[0] * line;
    output += row * args.output[1] * channels;
#define ROW_BYTES(y, x) CONVERT(float, LOAD_LOOSE(uchar, input + y * line + x * channels + at))
    for (int column = 0, width = args.output[1]; column < width; column++, output += channels) {
        struct neighbours x = real_neighbours(&args, 1, column);
        for (uint i = 0; i < channels; i += CHUNK) {
            uint at = SMALLER(i, channels - CHUNK);
            STORE_LOOSE(uchar, CONVERT(uchar, CONVERT(int, BLEND(ROW_BYTES) + 0.5F)), output + at);
        }
    }
}
