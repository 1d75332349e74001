// A merge sort in which each entry finds its own place, by a search in each list beside its own.
// Entries hold their keys, so a client that changes the input cannot unsort a list.
#include "kernels/abi/tensor.h"
#include "kernels/tensor/storage.h"

struct entry {
    long key;
    int index, unused;
};

kernel void read_entries(global const uchar *input, global struct entry *entries,
                         struct merge_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint at = get_global_id(0);
    entries[at].key = args.storage == STORAGE_F32 ? float_order(((global const uint *)input)[at])
                                                  : load_integer(input, at, args.storage);
    entries[at].index = at % args.depth;
}

static int list_length(int list, const struct merge_args *args)
{
    return min(args->capacity, args->depth - list * args->span);
}

kernel void merge_entries(global const struct entry *entries, global struct entry *merged,
                          struct merge_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint item = get_global_id(0), row = item / args.capacity / args.lists;
    int own_list = item / args.capacity - row * args.lists, rank = item % args.capacity;
    if (rank >= list_length(own_list, &args))
        return;
    long key = entries[item].key;
    int group = own_list / args.fan_in, end = min((group + 1) * args.fan_in, args.lists);
    for (int list = group * args.fan_in; list < end && rank < args.k; list++) {
        global const struct entry *rivals = entries + (row * args.lists + list) * args.capacity;
        int ahead = 0, behind = list == own_list ? 0 : list_length(list, &args);
        while (ahead < behind) {
            int middle = (ahead + behind) / 2;
            if (rivals[middle].key > key || (rivals[middle].key == key && list < own_list))
                ahead = middle + 1;
            else
                behind = middle;
        }
        rank += ahead;
    }
    if (rank >= args.k)
        return;
    merged += (row * args.merged_lists + group) * args.merged_capacity + rank;
    merged->key = key;
    merged->index = entries[item].index;
}

kernel void write_entries(global const struct entry *entries, global const uchar *input,
                          global uchar *values, global int *indices, struct merge_args args)
{
    if (get_global_id(0) >= (size_t)args.items)
        return;
    uint at = get_global_id(0);
    int index = entries[at].index,
        storage = args.storage == STORAGE_F32 ? STORAGE_U32 : args.storage;
    indices[at] = index;
    store_integer(values, at, storage,
                  load_integer(input, at / args.k * args.depth + index, storage));
}
