// Adds updates into a tensor of zeros. Updates that meet are summed as 64-bit integers, so their
// order does not matter. Floats are first scaled to the largest of those that they meet.
#include "kernels/tensor/picks.h"

#define GUARD_BITS 9 // below the largest update's last. That leaves room for 2^29 updates

struct total {
    uint low, high;
    uint largest; // the bits of its magnitude
};

kernel void clear_totals(global struct total *totals, int count)
{
    if (get_global_id(0) < (size_t)count)
        totals[get_global_id(0)].low = totals[get_global_id(0)].high =
            totals[get_global_id(0)].largest = 0;
}

// The element that this work-item's update goes to, or -1.
static int find_target(global const uchar *indices, int width, const struct picks *picks)
{
    if (get_global_id(0) >= (size_t)(picks->count * width))
        return -1;
    uint update = get_global_id(0), pick = update / width;
    int slice = picked_slice(indices, pick, picks);
    return slice < 0 ? -1 : slice * width + (int)(update - pick * width);
}

kernel void note_largest(global const uint *updates, global const uchar *indices,
                         global struct total *totals, struct picks picks, int width)
{
    int target = find_target(indices, width, &picks);
    if (target >= 0)
        atomic_max(&totals[target].largest, updates[get_global_id(0)] & 0x7fffffffU);
}

static int exponent_of(uint bits)
{
    return max((int)(bits >> 23 & 0xff), 1);
}

// Beside an infinity only the infinities count: the positive ones in the low word.
static long scaled_float(uint bits, uint largest)
{
    if (largest >= as_uint(INFINITY))
        return exponent_of(bits) < 0xff ? 0 : bits >> 31 ? 1L << 32 : 1;
    long digits = (bits & 0x7fffff) | (bits & 0x7f800000 ? 0x800000 : 0);
    digits = digits << GUARD_BITS >> clamp(exponent_of(largest) - exponent_of(bits), 0, 63);
    return bits >> 31 ? -digits : digits;
}

kernel void add_updates(global const uchar *updates, global const uchar *indices,
                        global struct total *totals, struct picks picks, int width, int storage)
{
    int target = find_target(indices, width, &picks);
    if (target < 0)
        return;
    uint own = get_global_id(0);
    ulong term = storage == STORAGE_F32
                     ? scaled_float(((global const uint *)updates)[own], totals[target].largest)
                     : load_integer(updates, own, storage);
    uint carry = atomic_add(&totals[target].low, (uint)term) + (uint)term < (uint)term;
    atomic_add(&totals[target].high, (uint)(term >> 32) + carry);
}

kernel void write_totals(global const struct total *totals, global uchar *output, int count,
                         int storage)
{
    if (get_global_id(0) >= (size_t)count)
        return;
    uint at = get_global_id(0);
    struct total total = totals[at];
    long sum = (ulong)total.high << 32 | total.low;
    if (storage != STORAGE_F32)
        store_integer(output, at, storage, sum);
    else if (total.largest < as_uint(INFINITY))
        store_float(output, at, storage,
                    ldexp((float)sum, exponent_of(total.largest) - 150 - GUARD_BITS));
    else if (total.largest > as_uint(INFINITY) || (total.low && total.high))
        store_float(output, at, storage, NAN);
    else
        store_float(output, at, storage, total.low ? INFINITY : -INFINITY);
}
