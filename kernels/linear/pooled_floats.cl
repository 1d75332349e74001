// As pooled.cl, for F32 or, with HALF, F16. Each item's part of a sum has a place of its own in
// local memory, so the parts are always added in the same order.
#include "kernels/abi/pooled.h"
#include "kernels/activations.h"
#include "kernels/tensor/chunks.h"

#define FOR_SHARED(i, count) for (int i = get_local_id(0); i < (count); i += get_local_size(0))

INLINE float8 load_chunk(global const uchar *source, uint offset, uint count)
{
#if WHOLE_CHUNKS && HALF
    return vloada_half8(0, (global const half *)source + offset);
#elif WHOLE_CHUNKS
    return (float8)(AT(const float4, source, 4 * offset),
                    AT(const float4, source, 4 * offset + 16));
#else
    return load_reals(source, offset, count, HALF);
#endif
}

INLINE float load_bias(global const uchar *bias, int column)
{
#if HALF
    return LOAD_HALF((global const half *)bias + column);
#else
    return ((global const float *)bias)[column];
#endif
}

INLINE void pool_image(local float8 *values, local float8 *sums, global const uchar *input,
                       const struct pool_args *pool)
{
    const int chunks = (pool->channels + CHUNK - 1) / CHUNK, pixels = pool->size[1];
    const int parts = clamp((int)get_local_size(0) / chunks, 1, min((pixels + 7) / 8, 64));
    FOR_SHARED (job, chunks * parts) {
        const int start = (int)get_global_id(2) * pixels * pool->channels + job % chunks * CHUNK;
        float8 total = 0;
#pragma unroll 4
        for (int pixel = job / chunks; pixel < pixels; pixel += parts)
            total += load_chunk(input, start + pixel * pool->channels, pool->input_count);
        sums[job] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SHARED (chunk, chunks) {
        float8 total = 0;
        for (int part = 0; part < parts; part++)
            total += sums[part * chunks + chunk];
        values[chunk] = limit_floats(total / (float)pixels, pool->low, pool->high);
    }
}

// How many neighbouring items share each of `count` columns.
INLINE int parts_for(int count)
{
    return clamp(MAX_POOLED_WIDTH / max(count, 1), 1, min((int)get_local_size(0), 8));
}

INLINE void multiply(local float *sums, const local float8 *values, global const uchar *weights,
                     const struct pooled_real_layer *layer, int first, int count)
{
    const int parts = parts_for(count);
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SHARED (job, count * parts) {
        const uint row = (first + job / parts) * layer->depth;
        float8 total = 0;
#pragma unroll 4
        for (int k = job % parts * CHUNK; k < layer->depth; k += parts * CHUNK) {
            const float8 terms =
                values[k / CHUNK] * load_chunk(weights, row + k, layer->columns * layer->depth);
            total += (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (WHOLE_CHUNKS ? CHUNK : layer->depth - k)
                         ? terms
                         : (float8)0;
        }
        const float4 four = total.lo + total.hi;
        sums[job] = four.x + four.y + four.z + four.w;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// `sums` are the column's parts.
INLINE float result_of(const local float *sums, int parts, global const uchar *bias, int column,
                       const struct pooled_real_layer *layer)
{
    float x = 0;
    for (int part = 0; part < parts; part++)
        x += sums[part];
    x += layer->has_bias ? load_bias(bias, column) : 0;
    x = x < layer->low ? layer->low : x > layer->high ? layer->high : x;
    return layer->function == FUNCTION_LOGISTIC
               ? (layer->is_gated ? SWISH_OF(float, x) : LOGISTIC_OF(float, x))
           : layer->function == FUNCTION_HARD_SWISH ? HARD_SWISH_OF(float, x)
           : layer->function == FUNCTION_LEAKY_RELU ? LEAKY_RELU_OF(x, layer->alpha)
                                                    : x;
}

#define PARAMETERS(name)                                                                           \
    global const uchar *name##_weights, global const uchar *name##_bias,                           \
        struct pooled_real_layer name

// A middle layer without columns is left out.
kernel void pooled_floats(global uchar *output, global const uchar *input, struct pool_args pool,
                          PARAMETERS(middle), PARAMETERS(last), int share)
{
    local float8 values[MAX_POOLED_WIDTH / CHUNK], chunk_sums[MAX_POOLED_WIDTH / CHUNK];
    local float *sums = (local float *)chunk_sums;
    pool_image(values, chunk_sums, input, &pool);

    multiply(sums, values, middle_weights, &middle, 0, middle.columns);
    int parts = parts_for(middle.columns);
    FOR_SHARED (i, middle.columns)
        ((local float *)values)[i] = result_of(sums + i * parts, parts, middle_bias, i, &middle);

    const int first = get_global_id(1) * share, count = min(share, last.columns - first);
    multiply(sums, values, last_weights, &last, first, count);
    parts = parts_for(count);
    FOR_SHARED (i, count)
        store_reals(output, get_global_id(2) * last.columns + first + i, 1,
                    (float8)result_of(sums + i * parts, parts, last_bias, first + i, &last), HALF);
}
