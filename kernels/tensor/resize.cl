// Resizing of NHWC images. A work-item takes a run of one output pixel's channels.
#include "kernels/tensor/chunks.h"

#pragma OPENCL FP_CONTRACT OFF

struct place {
    int y, x;
    uint image_row; // the input's first row of this image
    uint channel, output;
    int length;
};

INLINE struct place find_place(const struct resize_args *args)
{
    uint item = get_global_id(0);
    uint pixel = item / args->runs_per_pixel;
    uint channel = (item - pixel * args->runs_per_pixel) * args->run;
    uint row = pixel / args->output[1];
    uint image = row / args->output[0];
    struct place place = {
        row - image * args->output[0],    pixel - row * args->output[1],
        image * args->input[0],           channel,
        pixel * args->channels + channel, min(args->run, args->channels - (int)channel)};
    return place;
}

INLINE uint input_offset(const struct resize_args *args, struct place place, int y, int x)
{
    return ((place.image_row + y) * args->input[1] + x) * args->channels + place.channel;
}

INLINE int nearest(const struct resize_args *args, int axis, int position)
{
    float source = (position + (args->half_pixel_centers ? 0.5F : 0.0F)) * args->scale[axis];
    int whole = convert_int_sat(source);
    return min(add_sat(whole, (int)(args->align_corners && source - whole >= 0.5F)),
               args->input[axis] - 1);
}

kernel void resize_nearest(global const uchar *input, global uchar *output, struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    struct place place = find_place(&args);
    uint from = input_offset(&args, place, nearest(&args, 0, place.y), nearest(&args, 1, place.x));
    copy_units(output, place.output, input, from, 1, place.length, args.unit);
}

// The pixels on either side of a sample, and the weight of the second.
struct neighbours {
    int low, high;
    float weight;
    int weight_q10;
};

INLINE struct neighbours real_neighbours(const struct resize_args *args, int axis, int position)
{
    float scale = args->scale[axis];
    float source = args->half_pixel_centers ? (position + 0.5F) * scale - 0.5F : position * scale;
    int whole = convert_int_sat(source);
    int last = args->input[axis] - 1;
    struct neighbours result = {min(whole, last), min(add_sat(whole, (int)(source > whole)), last),
                                source - whole, 0};
    return result;
}

INLINE struct neighbours fixed_neighbours(const struct resize_args *args, int axis, int position)
{
    int scale = args->scale_q10[axis];
    long source = (long)position * scale + (args->half_pixel_centers ? scale / 2 - 512 : 0);
    source = clamp(source, 0L, (args->input[axis] - 1) * 1024L);
    struct neighbours result = {source >> 10, (source + 1023) >> 10, 0, source & 1023};
    return result;
}

// The order of these operations decides how unsigned bytes round.
#define BLEND(load)                                                                                \
    (load(y.low, x.low) * (1 - y.weight) * (1 - x.weight) +                                        \
     load(y.high, x.low) * y.weight * (1 - x.weight) +                                             \
     load(y.low, x.high) * (1 - y.weight) * x.weight + load(y.high, x.high) * y.weight * x.weight)

#define OFFSET(y, x) (input_offset(&args, place, y, x) + i)
#define FLOATS(y, x) load_floats(input, OFFSET(y, x), args.input_count)
#define UNSIGNED_BYTES(y, x) CONVERT(float, load_bytes(input, OFFSET(y, x), args.input_count, 0))
#define SIGNED_BYTES(y, x) (load_bytes(input, OFFSET(y, x), args.input_count, 128) - 128)

kernel void bilinear_floats(global const float *input, global float *output,
                            struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    struct place place = find_place(&args);
    struct neighbours y = real_neighbours(&args, 0, place.y);
    struct neighbours x = real_neighbours(&args, 1, place.x);
    for (int i = 0; i < place.length; i += CHUNK)
        store_floats(output, place.output + i, place.length - i, BLEND(FLOATS));
}

kernel void bilinear_unsigned(global const uchar *input, global uchar *output,
                              struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    struct place place = find_place(&args);
    struct neighbours y = real_neighbours(&args, 0, place.y);
    struct neighbours x = real_neighbours(&args, 1, place.x);
    for (int i = 0; i < place.length; i += CHUNK) {
        int8 rounded = CONVERT(int, BLEND(UNSIGNED_BYTES) + 0.5F);
        store_bytes(output, place.output + i, place.length - i, rounded, 0);
    }
}

#if X86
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
#endif

kernel void bilinear_signed(global const uchar *input, global uchar *output,
                            struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    struct place place = find_place(&args);
    struct neighbours y = fixed_neighbours(&args, 0, place.y);
    struct neighbours x = fixed_neighbours(&args, 1, place.x);
    for (int i = 0; i < place.length; i += CHUNK) {
        int8 upper = SIGNED_BYTES(y.low, x.low) * (1024 - x.weight_q10) +
                     SIGNED_BYTES(y.low, x.high) * x.weight_q10;
        int8 lower = SIGNED_BYTES(y.high, x.low) * (1024 - x.weight_q10) +
                     SIGNED_BYTES(y.high, x.high) * x.weight_q10;
        int8 blend = upper * (1024 - y.weight_q10) + lower * y.weight_q10;
        // The sign takes negative ties away from zero.
        store_bytes(output, place.output + i, place.length - i,
                    (blend + (1 << 19) + (blend >> 31)) >> 20, 0);
    }
}
