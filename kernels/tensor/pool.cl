// Pooling and means. A work-item takes a chunk of one output pixel's channels, and a team shares
// the columns of its window.
#include "kernels/tensor/pool.h"
#include "kernels/tensor/teams.h"

// The part of a window that lies inside the image. A work-item without a pixel has an empty one.
struct window {
    uint input, output; // offsets of the first element
    int height, width;
    int channels; // from this chunk to the pixel's end
};

INLINE struct window find_window(const struct pool_args *args)
{
    struct window window = {0};
    if (get_global_id(0) >= (size_t)args->items)
        return window;
    uint item = get_global_id(0);
    uint chunks = ((uint)args->channels + CHUNK - 1) / CHUNK;
    uint pixel = item / chunks;
    uint channel = (item - pixel * chunks) * CHUNK;
    uint row = pixel / args->output[1];
    uint image = row / args->output[0];
    int top = (row - image * args->output[0]) * args->stride[0] - args->before[0];
    int left = (pixel - row * args->output[1]) * args->stride[1] - args->before[1];
    window.height = min(top + args->size[0], args->input[0]) - max(top, 0);
    window.width = min(left + args->size[1], args->input[1]) - max(left, 0);
    uint corner = (image * args->input[0] + max(top, 0)) * args->input[1] + max(left, 0);
    window.input = args->from.start + corner * args->from.pitch + channel;
    window.output = args->to.start + pixel * args->to.pitch + channel;
    window.channels = args->channels - channel;
    return window;
}

#define FOR_EACH_OFFSET(offset)                                                                    \
    for (int y = 0; y < window.height; y++)                                                        \
        for (uint x = get_local_id(1),                                                             \
                  offset = window.input + (y * args.input[1] + x) * args.from.pitch;               \
             x < (uint)window.width;                                                               \
             x += get_local_size(1), offset += get_local_size(1) * args.from.pitch)

kernel void pool_bytes(global const uchar *input, global uchar *output, struct pool_args args)
{
    local int8 shared[MAX_TEAM];
    struct window window = find_window(&args);
    bool is_max = args.function == POOL_MAX;
    int flip = args.input_encoding.flip;
    int8 total = 0;
    FOR_EACH_OFFSET (offset) {
        int8 values = load_bytes(input, offset, args.input_count, flip);
        total = is_max ? LARGER(total, values) : total + values;
    }
    REDUCE_IN_TEAM(int8, shared, total, is_max ? LARGER(total, other) : total + other);
    if (get_local_id(1) > 0 || !window.channels)
        return;

    store_bytes(output, window.output, window.channels,
                finish_pooling(total, window.height * window.width, &args),
                args.output_encoding.flip);
}

kernel void pool_floats(global const uchar *input, global uchar *output, struct pool_args args)
{
    local float8 shared[MAX_TEAM];
    struct window window = find_window(&args);
    bool is_max = args.function == POOL_MAX;
    float8 total = is_max ? -INFINITY : 0.0F;
    FOR_EACH_OFFSET (offset) {
        float8 values = load_reals(input, offset, args.input_count, args.is_half);
        total = is_max ? LARGER(total, values) : total + values;
    }
    REDUCE_IN_TEAM(float8, shared, total, is_max ? LARGER(total, other) : total + other);
    if (get_local_id(1) > 0 || !window.channels)
        return;
    if (!is_max)
        total /= (float)(window.height * window.width);
    store_reals(output, window.output, window.channels, limit_floats(total, args.low, args.high),
                args.is_half);
}
