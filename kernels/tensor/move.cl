// Copies for slices, transposes, padding and concatenation, whatever the element type.
#include "kernels/tensor/chunks.h"

#pragma OPENCL FP_CONTRACT OFF

// An element of `size` bytes, repeated to fill eight.
static uint2 repeated(global const uchar *element, int size)
{
    ulong bytes = 0;
    for (int i = 0; i < 8; i++)
        bytes |= (ulong)element[i & (size - 1)] << 8 * i;
    return (uint2)((uint)bytes, (uint)(bytes >> 32));
}

kernel void gather(global const uchar *input, global const uchar *value, global uchar *output,
                   struct gather_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint item = get_global_id(0);
    uint row = item / args.runs_per_row;
    int first = (item - row * args.runs_per_row) * args.run;
    int end = first + min(args.run, args.size[0] - first);
    int to = row * args.size[0];

    uint from = args.start;
    bool is_inside = true;
#pragma unroll
    for (int axis = 1; axis < MAX_AXES; axis++) {
        if (axis < args.rank) {
            uint outer = axis + 1 < args.rank ? row / args.size[axis] : 0;
            uint position = row - outer * args.size[axis] - args.before[axis];
            is_inside &= position < (uint)args.extent[axis];
            from += position * args.stride[axis];
            row = outer;
        }
    }

    int copy_first = is_inside ? clamp(args.before[0], first, end) : end;
    int copy_end = clamp(args.before[0] + args.extent[0], copy_first, end);
    from += (uint)(copy_first - args.before[0]) * args.stride[0];
    uint2 fill = args.value_size ? repeated(value, args.value_size) : (uint2)args.fill;
    fill_units(output, to + first, copy_first - first, args.unit, fill);
    copy_units(output, to + copy_first, input, from, args.stride[0], copy_end - copy_first,
               args.unit);
    fill_units(output, to + copy_end, end - copy_end, args.unit, fill);
}

#define PARAMETER(i) global const uchar *input##i
#define CHOOSE(i)                                                                                  \
    (column >= args.inputs[i].begin ? (source = input##i, part = args.inputs[i], 0) : 0)

// Inputs that are not used begin past the last column.
kernel void join(EACH(PARAMETER), global uchar *output, struct join_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint item = get_global_id(0);
    int row = item / args.runs_per_row;
    int column = (item - row * args.runs_per_row) * args.run;
    int end = column + min(args.run, args.columns - column);

    while (column < end) {
        global const uchar *source = input0;
        struct joined_input part = args.inputs[0];
        EACH(CHOOSE);
        int count = min(end, part.begin + part.width) - column;
        int from = part.from.start + row * part.from.pitch + (column - part.begin);
        int to = part.to + row * args.output_pitch + (column - part.begin);
        column += count;
        if (!part.is_rescaled) {
            copy_units(output, to, source, from, 1, count, args.unit);
            continue;
        }
        for (int i = 0; i < count * args.unit; i++) {
            uchar byte = source[from * args.unit + i];
            float value = args.lowest ? as_char(byte) : byte;
            int rescaled = convert_int_sat(round(value * part.scale + part.bias));
            output[to * args.unit + i] =
                clamp(add_sat(rescaled, args.zero_point), args.lowest, args.lowest + 255);
        }
    }
}
