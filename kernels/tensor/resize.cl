// Resizing of NHWC images. A work-item takes a run of one output pixel's channels.
#include "kernels/tensor/bilinear.h"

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
    struct place place = {row - image * args->output[0],
                          pixel - row * args->output[1],
                          image * args->input[0],
                          channel,
                          args->to.start + pixel * args->to.pitch + channel,
                          min(args->run, args->channels - (int)channel)};
    return place;
}

INLINE uint input_offset(const struct resize_args *args, struct place place, int y, int x)
{
    return args->from.start + ((place.image_row + y) * args->input[1] + x) * args->from.pitch +
           place.channel;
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

#define OFFSET(y, x) (input_offset(&args, place, y, x) + i)
#define FLOATS(y, x) load_reals(input, OFFSET(y, x), args.input_count, args.is_half)
#define UNSIGNED_BYTES(y, x) CONVERT(float, load_bytes(input, OFFSET(y, x), args.input_count, 0))
#define SIGNED_BYTES(y, x) (load_bytes(input, OFFSET(y, x), args.input_count, 128) - 128)

kernel void bilinear_floats(global const uchar *input, global uchar *output,
                            struct resize_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    struct place place = find_place(&args);
    struct neighbours y = real_neighbours(&args, 0, place.y);
    struct neighbours x = real_neighbours(&args, 1, place.x);
    for (int i = 0; i < place.length; i += CHUNK)
        store_reals(output, place.output + i, place.length - i, BLEND(FLOATS), args.is_half);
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
        store_bytes(output, place.output + i, place.length - i, round_blend(blend), 0);
    }
}
