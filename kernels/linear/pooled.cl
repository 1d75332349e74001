// Pools an image to one pixel, and puts that through one or two fully connected layers. A
// work-group does all of it for itself, but for the last layer, of which it takes `share` columns.
// Sums meet in local memory. They are integers, so their order does not matter.
#include "kernels/abi/pooled.h"
#include "kernels/linear/requantize_one.h"
#include "kernels/tensor/pool.h"

#define FOR_SHARED(i, count) for (int i = get_local_id(0); i < (count); i += get_local_size(0))

struct operands {
    global const uchar *weights, *map;
    global const int *bias;
    global const struct scaling *scaling;
};

INLINE int whole_chunks(int count)
{
    return (count + CHUNK - 1) / CHUNK;
}

// Where rows are whole chunks a load needs no branch, so several can be on their way at once.
INLINE int8 load_chunk(global const uchar *source, uint offset, uint count, int flip)
{
#if WHOLE_CHUNKS
    return CONVERT(int, AT(const uchar8, source, offset)) ^ flip;
#else
    return load_bytes(source, offset, count, flip);
#endif
}

INLINE void clear(local int *sums, int count)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SHARED (i, count)
        sums[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Leaves each channel less the next layer's zero point, and zeros to the end of the last chunk.
INLINE void pool_image(local short *values, local int *sums, global const uchar *input,
                       const struct pool_args *pool, int zero_point)
{
    const int chunks = whole_chunks(pool->channels), pixels = pool->size[1];
    // Each part costs an atomic add for every channel.
    const int parts = clamp((int)get_local_size(0) / chunks, 1, min((pixels + 7) / 8, 128));
    clear(sums, CHUNK * chunks);
    FOR_SHARED (job, chunks * parts) {
        const int channel = job % chunks * CHUNK;
        int8 total = 0;
#pragma unroll 8
        for (int pixel = job / chunks; pixel < pixels; pixel += parts)
            total += load_chunk(input,
                                ((int)get_global_id(2) * pixels + pixel) * pool->channels + channel,
                                pool->input_count, pool->input_encoding.flip);
#define ADD_LANE(i) atomic_add(sums + channel + i, total.s##i)
        EACH(ADD_LANE);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SHARED (chunk, chunks) {
        const int8 exists = (int8)(0, 1, 2, 3, 4, 5, 6, 7) < pool->channels - CHUNK * chunk;
        const int8 means = finish_pooling(((local int8 *)sums)[chunk], pixels, pool);
        ((local short8 *)values)[chunk] = CONVERT(short, (means - zero_point) & exists);
    }
}

// A few neighbouring items share each column, so that they read neighbouring weights.
INLINE void multiply(local int *sums, const local short *values, global const uchar *weights,
                     const struct pooled_layer *layer, int first, int count)
{
    const int chunks = whole_chunks(layer->depth);
    const int parts =
        clamp((int)get_local_size(0) / max(count, 1), min((int)get_local_size(0), 8), 16);
    clear(sums, count);
    FOR_SHARED (job, count * parts) {
        const uint row = (first + job / parts) * layer->depth;
        int8 total = 0;
#pragma unroll 4
        for (int chunk = job % parts; chunk < chunks; chunk += parts)
            total += CONVERT(int, ((const local short8 *)values)[chunk]) *
                     (load_chunk(weights, row + CHUNK * chunk, layer->columns * layer->depth,
                                 layer->weights.flip) -
                      layer->weights.zero_point);
        const int4 four = total.lo + total.hi;
        atomic_add(sums + job / parts, four.x + four.y + four.z + four.w);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE uchar stored_byte(int sum, int column, struct operands operands,
                         const struct pooled_layer *layer)
{
    const struct scaling scaling = operands.scaling[column];
    const uchar byte = requantize_one(
        (long)sum + (layer->has_bias ? operands.bias[column] : 0) + layer->before,
        scaling.multiplier, scaling.shift, layer->kind, layer->after, layer->low, layer->high);
    return layer->has_map ? operands.map[byte] : byte;
}

#define PARAMETERS(name)                                                                           \
    global const uchar *name##_weights, global const uchar *name##_map,                            \
        global const int *name##_bias, global const struct scaling *name##_scaling,                \
        struct pooled_layer name
#define OPERANDS(name) ((struct operands){name##_weights, name##_map, name##_bias, name##_scaling})

// A compiler leaves room for so large a group only if it is told to.
#if LARGE_GROUP
#define SIZED __attribute__((reqd_work_group_size(LARGE_GROUP, 1, 1)))
#else
#define SIZED
#endif

// A middle layer without columns is left out.
kernel SIZED void pooled_product(global uchar *output, global const uchar *input,
                                 struct pool_args pool, PARAMETERS(middle), PARAMETERS(last),
                                 int share)
{
    local int sums[MAX_POOLED_WIDTH] __attribute__((aligned(32)));
    local short values[MAX_POOLED_WIDTH] __attribute__((aligned(16)));
    pool_image(values, sums, input, &pool,
               middle.columns ? middle.input.zero_point : last.input.zero_point);

    multiply(sums, values, middle_weights, &middle, 0, middle.columns);
    FOR_SHARED (i, CHUNK * whole_chunks(middle.columns))
        values[i] = i < middle.columns
                        ? (stored_byte(sums[i], i, OPERANDS(middle), &middle) ^ last.input.flip) -
                              last.input.zero_point
                        : 0;

    const int first = get_global_id(1) * share, count = min(share, last.columns - first);
    multiply(sums, values, last_weights, &last, first, count);
    FOR_SHARED (i, count)
        output[get_global_id(2) * last.columns + first + i] =
            stored_byte(sums[i], first + i, OPERANDS(last), &last);
}
