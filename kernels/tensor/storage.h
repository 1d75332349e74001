// Single elements of any type. The type is an argument, so that one program serves them all.
#pragma once

#include "kernels/abi/storage.h"

static long load_integer(global const uchar *input, uint at, int storage)
{
    switch (storage) {
    case STORAGE_U8:
        return input[at];
    case STORAGE_S8:
        return as_char(input[at]);
    case STORAGE_U16:
        return ((global const ushort *)input)[at];
    case STORAGE_S16:
        return ((global const short *)input)[at];
    case STORAGE_U32:
        return ((global const uint *)input)[at];
    case STORAGE_S32:
        return ((global const int *)input)[at];
    case STORAGE_S64:
        return ((global const long *)input)[at];
    default:
        return input[at] != 0;
    }
}

// A value that is too large wraps.
static void store_integer(global uchar *output, uint at, int storage, long value)
{
    if (storage <= STORAGE_S8)
        output[at] = (uchar)value;
    else if (storage <= STORAGE_S16)
        ((global ushort *)output)[at] = (ushort)value;
    else if (storage <= STORAGE_S32)
        ((global uint *)output)[at] = (uint)value;
    else if (storage == STORAGE_S64)
        ((global long *)output)[at] = value;
    else
        output[at] = value != 0;
}

// The nearest value that the type holds.
static long saturate_to(int storage, long value)
{
    if (storage == STORAGE_S64)
        return value;
    if (storage == STORAGE_BOOL)
        return value > 0;
    long span = storage <= STORAGE_S8 ? 1L << 8 : storage <= STORAGE_S16 ? 1L << 16 : 1L << 32;
    long lowest =
        storage == STORAGE_S8 || storage == STORAGE_S16 || storage == STORAGE_S32 ? -span / 2 : 0;
    return value < lowest ? lowest : value >= lowest + span ? lowest + span - 1 : value;
}

static float load_float(global const uchar *input, uint at, int storage)
{
    return storage == STORAGE_F32 ? ((global const float *)input)[at]
                                  : vload_half(at, (global const half *)input);
}

static void store_float(global uchar *output, uint at, int storage, float value)
{
    if (storage == STORAGE_F32)
        ((global float *)output)[at] = value;
    else
        vstore_half_rte(value, at, (global half *)output);
}

// Towards zero. NaN gives 0.
static long truncate_float(float x)
{
    return isnan(x) ? 0 : x >= 0x1p63F ? LONG_MAX : x <= -0x1p63F ? LONG_MIN : (long)x;
}

// An integer that orders as the float does. NaN is lowest, and the zeros are equal.
static uint float_order(uint bits)
{
    uint magnitude = bits & 0x7fffffffU;
    return magnitude > 0x7f800000U ? 0 : 0x80000000U + (bits >> 31 ? -magnitude : magnitude);
}
