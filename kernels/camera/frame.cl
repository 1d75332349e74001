// Each output pixel is the mean of a window of the frame. The window is as large as the pixel's
// share of the crop, so shrinking does not alias, and never smaller than one pixel of the frame,
// which makes enlarging bilinear. Positions are in 1/256 pixel, and weights along an axis add up to
// exactly 4096.
#include "kernels/camera/view.h"

enum { POSITION_BITS = 8, WEIGHT_BITS = 12, RECIPROCAL_BITS = 18 };
#define LANES ((int8)(0, 1, 2, 3, 4, 5, 6, 7))

struct axis {
    int origin, slack; // the first window's start, and how far the last lies beyond it
    int step;          // in 1/65536 pixel
    int length, reciprocal;
    int start; // of the present window
};

static struct axis axis_of(int crop_start, int crop_size, int size)
{
    struct axis axis;
    axis.step = (crop_size << 2 * POSITION_BITS) / size;
    axis.length = max(axis.step >> POSITION_BITS, 1 << POSITION_BITS);
    axis.reciprocal = ((1 << (WEIGHT_BITS + RECIPROCAL_BITS)) + axis.length - 1) / axis.length;
    axis.origin = axis.start = crop_start << POSITION_BITS;
    axis.slack = (crop_size << POSITION_BITS) - axis.length;
    return axis;
}

static int window_start(struct axis axis, int index)
{
    int centre = (index * axis.step + axis.step / 2) >> POSITION_BITS;
    return axis.origin + max(min(centre - axis.length / 2, axis.slack), 0);
}

// The weight of all that the window has before an edge.
#define WEIGHT_BEFORE(axis, edge)                                                                  \
    min((clamp((edge) - (axis).start, 0, (axis).length) * (axis).reciprocal) >> RECIPROCAL_BITS,   \
        1 << WEIGHT_BITS)

// Those that lie past the row have no weight, but must not be read from past the frame.
static uchar8 load_samples(global const uchar *from, int step, int bytes_left)
{
    if (bytes_left < 8 * step) {
        int8 at = min(LANES * step, bytes_left - 1);
        return (uchar8)(from[at.s0], from[at.s1], from[at.s2], from[at.s3], from[at.s4],
                        from[at.s5], from[at.s6], from[at.s7]);
    }
    if (step == 1)
        return vload8(0, from);
    uchar16 front = vload16(0, from);
    if (step == 2)
        return front.even;
    if (step == 3)
        return (uchar8)(front.s0369, front.scf, vload8(2, from).s25);
    return (uchar8)(front.s048c, vload16(1, from).s048c);
}

// With SAMPLE_BITS of fraction.
static inline __attribute__((always_inline)) int window_mean(global const uchar *frame, int bytes,
                                                             struct component part, struct axis x,
                                                             struct axis y)
{
    int shift_x = POSITION_BITS + part.shift_x, shift_y = POSITION_BITS + part.shift_y;
    int right = (x.start + x.length - 1) >> shift_x, bottom = (y.start + y.length - 1) >> shift_y;
    uint8 sums = 0;
    for (int column = x.start >> shift_x; column <= right; column += 8) {
        uint8 columns = 0;
        int above = 0;
        for (int row = y.start >> shift_y; row <= bottom; row++) {
            int at = part.offset + row * part.stride + column * part.step;
            int below = WEIGHT_BEFORE(y, (row + 1) << shift_y);
            columns += (uint)(below - above) *
                       convert_uint8(load_samples(frame + at, part.step, bytes - at));
            above = below;
        }
        int8 edges = (column + LANES) << shift_x;
        sums +=
            columns * as_uint8(WEIGHT_BEFORE(x, edges + (1 << shift_x)) - WEIGHT_BEFORE(x, edges));
    }
    uint4 four = sums.lo + sums.hi;
    uint2 two = four.lo + four.hi;
    const int dropped = 2 * WEIGHT_BITS - SAMPLE_BITS;
    return (int)((two.x + two.y + (1U << (dropped - 1))) >> dropped);
}

static int level_of(struct mix mix, int3 means)
{
    int sum = mix.first * means.x + mix.second * means.y + mix.third * means.z + mix.offset;
    return clamp(sum >> (MATRIX_BITS + SAMPLE_BITS), 0, LEVELS - 1);
}

static void store(global void *output, int at, int size, uint bits)
{
    if (size == 1)
        ((global uchar *)output)[at] = (uchar)bits;
    else
        ((global uint *)output)[at] = bits;
}

// `values` has, for each channel and level, what the output stores.
kernel void convert_frame(global const uchar *frame, global const float *boxes,
                          global const int *count, global const uint *values, global void *output,
                          struct conversion job)
{
    int first = (int)get_global_id(0) * job.run, line = (int)get_global_id(1);
    int image = line / job.view.height, row = line - image * job.view.height;
    if (first >= job.view.width || image >= job.images)
        return;
    struct rectangle crop = crop_of(job.view, boxes, image);
    struct rectangle picture = picture_of(job.view, crop);
    bool is_shown = crop.width && crop.height && !(job.is_counted && image >= *count) &&
                    row >= picture.y && row < picture.y + picture.height;
    struct axis x = axis_of(crop.x, crop.width, picture.width);
    struct axis y = axis_of(crop.y, crop.height, picture.height);
    y.start = window_start(y, is_shown ? row - picture.y : 0);

    int at = image * job.view.height * job.view.width * job.channels +
             (row * job.view.width + first) * job.pixel_stride;
    for (int column = first; column < min(first + job.run, job.view.width); column++) {
        int3 levels = job.fill;
        if (is_shown && column >= picture.x && column < picture.x + picture.width) {
            x.start = window_start(x, column - picture.x);
            int3 means = window_mean(frame, job.frame_bytes, job.first, x, y);
            if (!job.is_grey) {
                means.y = window_mean(frame, job.frame_bytes, job.second, x, y);
                means.z = window_mean(frame, job.frame_bytes, job.third, x, y);
            }
            levels = (int3)(level_of(job.red, means), level_of(job.green, means),
                            level_of(job.blue, means));
        }
        store(output, at, job.element_size, values[levels.x]);
        if (job.channels > 1) {
            store(output, at + job.channel_stride, job.element_size, values[LEVELS + levels.y]);
            store(output, at + 2 * job.channel_stride, job.element_size,
                  values[2 * LEVELS + levels.z]);
        }
        at += job.pixel_stride;
    }
}
