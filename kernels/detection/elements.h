// Elements of any type, as binary32 real values. The type is an argument, so that one program
// serves them all.
#pragma once

#include "kernels/abi/encoding.h"
#include "kernels/detection/exact_math.h"

#define GATHER(type, array, at)                                                                    \
    ((type)((array)[(at).x], (array)[(at).y], (array)[(at).z], (array)[(at).w]))

// The four loads are in one branch, so that their waits overlap.
static float4 load_real4(global const void *data, int index, int stride, struct encoding encoding)
{
    int4 at = index + stride * (int4)(0, 1, 2, 3);
    int4 stored;
    switch (encoding.storage) {
    case STORAGE_F32:
        return GATHER(float4, (global const float *)data, at);
    case STORAGE_F16: {
        global const half *halves = (global const half *)data;
        return (float4)(vload_half(at.x, halves), vload_half(at.y, halves),
                        vload_half(at.z, halves), vload_half(at.w, halves));
    }
    case STORAGE_U8:
        stored = GATHER(int4, (global const uchar *)data, at);
        break;
    case STORAGE_S8:
        stored = GATHER(int4, (global const char *)data, at);
        break;
    case STORAGE_U16:
        stored = GATHER(int4, (global const ushort *)data, at);
        break;
    default:
        stored = GATHER(int4, (global const short *)data, at);
    }
    return convert_float4(stored - encoding.zero_point) * encoding.scale;
}

static float load_real(global const void *data, int index, struct encoding encoding)
{
    return load_real4(data, index, 0, encoding).x;
}

static int storage_size(int storage)
{
    return storage == STORAGE_F32 ? 4 : storage == STORAGE_U8 || storage == STORAGE_S8 ? 1 : 2;
}

static void store_bits(global void *data, int index, int storage, uint bits)
{
    if (storage_size(storage) == 4)
        ((global uint *)data)[index] = bits;
    else if (storage_size(storage) == 2)
        ((global ushort *)data)[index] = (ushort)bits;
    else
        ((global uchar *)data)[index] = (uchar)bits;
}

static uint load_bits(global const void *data, int index, int storage)
{
    if (storage_size(storage) == 4)
        return ((global const uint *)data)[index];
    if (storage_size(storage) == 2)
        return ((global const ushort *)data)[index];
    return ((global const uchar *)data)[index];
}

// An integer type stores NaN as its zero point.
static void store_real(global void *data, int index, struct encoding encoding, float value,
                       bool ties_away)
{
    int storage = encoding.storage;
    if (storage == STORAGE_F32) {
        ((global uint *)data)[index] = isnan(value) ? 0x7fc00000U : as_uint(value);
    } else if (storage == STORAGE_F16) {
        if (isnan(value))
            ((global ushort *)data)[index] = 0x7e00;
        else
            vstore_half_rte(value, index, (global half *)data);
    } else {
        int span = storage_size(storage) == 1 ? 0xff : 0xffff;
        int low = storage == STORAGE_S8 || storage == STORAGE_S16 ? -span / 2 - 1 : 0;
        float steps = exact_divide(value, encoding.scale);
        float stored = (isnan(steps) ? 0 : steps) + (float)encoding.zero_point;
        stored = clamp(stored, (float)low, (float)(low + span));
        store_bits(data, index, storage, (int)(ties_away ? round(stored) : rint(stored)));
    }
}

static void store_box(global void *data, int row, struct encoding encoding, float4 box,
                      bool ties_away)
{
    store_real(data, 4 * row, encoding, box.s0, ties_away);
    store_real(data, 4 * row + 1, encoding, box.s1, ties_away);
    store_real(data, 4 * row + 2, encoding, box.s2, ties_away);
    store_real(data, 4 * row + 3, encoding, box.s3, ties_away);
}
