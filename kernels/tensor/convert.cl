// Quantizes, dequantizes and requantizes, where a table of 256 bytes cannot.
#include "kernels/abi/tensor.h"
#include "kernels/detection/exact_math.h"
#include "kernels/fixed_point.h"
#include "kernels/tensor/storage.h"

static void store_saturated(global uchar *output, uint at, int storage, int value)
{
    switch (storage) {
    case STORAGE_U8:
        output[at] = convert_uchar_sat(value);
        break;
    case STORAGE_S8:
        output[at] = as_uchar(convert_char_sat(value));
        break;
    case STORAGE_U16:
        ((global ushort *)output)[at] = convert_ushort_sat(value);
        break;
    default:
        ((global short *)output)[at] = convert_short_sat(value);
    }
}

// Ties go away from zero, NaN gives 0, and the result is small enough to take a zero point.
static int nearest_integer(float x)
{
    float bounded = x > 0x1p20F ? 0x1p20F : x < -0x1p20F ? -0x1p20F : x == x ? x : 0;
    int whole = (int)bounded;
    float rest = bounded - whole;
    return whole + (rest >= 0.5F) - (rest <= -0.5F);
}

kernel void convert_elements(global const uchar *input, global const float *scales,
                             global uchar *output, struct convert_args args)
{
    uint first = get_global_id(0) * args.run;
    uint end = min(first + args.run, (uint)args.count);
    bool from_float = args.from <= STORAGE_F16;
    bool to_float = args.to <= STORAGE_F16;
    if (from_float && to_float) {
        for (uint at = first; at < end; at++)
            store_float(output, at, args.to, load_float(input, at, args.from));
    } else if (args.from == STORAGE_F32 && args.to <= STORAGE_S8) {
        // The usual way in, in a form that a CPU's compiler can vectorize.
        const int lowest = args.to == STORAGE_S8 ? -128 : 0;
        for (size_t at = first; at < end; at++) {
            float steps = exact_divide(((global const float *)input)[at], args.to_scale);
            int value = nearest_integer(steps) + args.to_zero_point;
            output[at] = value < lowest ? lowest : value > lowest + 255 ? lowest + 255 : value;
        }
    } else if (from_float) {
        for (uint at = first; at < end; at++) {
            float steps = exact_divide(load_float(input, at, args.from), args.to_scale);
            store_saturated(output, at, args.to, nearest_integer(steps) + args.to_zero_point);
        }
    } else if (args.from <= STORAGE_S8 && args.to == STORAGE_F32 && !args.channels) {
        // So is the usual way out.
        const int flip = args.from == STORAGE_S8 ? 128 : 0;
        for (size_t at = first; at < end; at++)
            ((global float *)output)[at] =
                ((input[at] ^ flip) - flip - args.from_zero_point) * args.from_scale;
    } else if (to_float) {
        for (uint at = first; at < end; at++) {
            int steps = (int)load_integer(input, at, args.from) - args.from_zero_point;
            float scale =
                args.channels ? scales[at / args.channel_stride % args.channels] : args.from_scale;
            store_float(output, at, args.to, steps * scale);
        }
    } else {
        for (uint at = first; at < end; at++) {
            int steps = (int)load_integer(input, at, args.from) - args.from_zero_point;
            steps = scale_fixed_point(steps, args.rescale);
            store_saturated(output, at, args.to, add_sat(steps, args.to_zero_point));
        }
    }
}
