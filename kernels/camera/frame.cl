// Each output pixel is the mean of a window of the frame. The window is as large as the pixel's
// share of the crop, so shrinking does not alias, and never smaller than one pixel of the frame,
// which makes enlarging bilinear. Positions are in 1/256 pixel, and weights along an axis add up to
// exactly 4096.
//
// FIRST_STEP and OTHER_STEP are the bytes between two samples of the first component and the
// others.
#include "kernels/camera/view.h"
#include "kernels/primitives.h"

// PoCL's built-ins are calls that move one element at a time.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define LOAD(count, from)                                                                          \
    (((global const struct __attribute__((packed, may_alias)) { uchar##count all; } *)(from))->all)
#define WIDEN(bytes) __builtin_convertvector(bytes, uint8)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#else
#define LOAD(count, from) vload##count(0, from)
#define WIDEN convert_uint8
#define LESSER min
#define GREATER max
#endif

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

INLINE int window_start(struct axis axis, int index)
{
    int centre = (index * axis.step + axis.step / 2) >> POSITION_BITS;
    return axis.origin + GREATER(LESSER(centre - axis.length / 2, axis.slack), 0);
}

// The weight of all that the window has before an edge, which lies past its start.
#define WEIGHT_BEFORE(type, axis, edge)                                                            \
    LESSER((LESSER((edge) - (axis).start, (type)((axis).length)) * (axis).reciprocal) >>           \
               RECIPROCAL_BITS,                                                                    \
           (type)(1 << WEIGHT_BITS))

// Those that lie past the row have no weight, but must not be read from past the frame.
INLINE uint8 load_samples(global const uchar *frame, int bytes, int at, int step)
{
    global const uchar *from = frame + at;
    if (at > bytes - 8 * step) {
        int8 lane = LESSER(LANES * step, (int8)(bytes - at - 1));
        return (uint8)(from[lane.s0], from[lane.s1], from[lane.s2], from[lane.s3], from[lane.s4],
                       from[lane.s5], from[lane.s6], from[lane.s7]);
    }
    if (step == 1)
        return WIDEN(LOAD(8, from));
    uchar16 front = LOAD(16, from);
    if (step == 2)
        return WIDEN(front.even);
    if (step == 3)
        return WIDEN(((uchar8)(front.s0369, front.scf, LOAD(8, from + 16).s25)));
    return WIDEN(((uchar8)(front.s048c, LOAD(16, from + 16).s048c)));
}

// With SAMPLE_BITS of fraction.
INLINE int mean_of(uint8 sums)
{
    const int dropped = 2 * WEIGHT_BITS - SAMPLE_BITS;
    uint4 four = sums.lo + sums.hi;
    uint2 two = four.lo + four.hi;
    return (int)((two.x + two.y + (1U << (dropped - 1))) >> dropped);
}

// Of the first component, or else of the other two, whose samples serve the same pixels.
INLINE int2 window_means(global const uchar *frame, int bytes, struct component part,
                         struct component other, bool is_pair, struct axis x, struct axis y)
{
    const int step = is_pair ? OTHER_STEP : FIRST_STEP;
    int shift_x = POSITION_BITS + (is_pair ? part.shift_x : 0);
    int shift_y = POSITION_BITS + (is_pair ? part.shift_y : 0);
    int right = (x.start + x.length - 1) >> shift_x, bottom = (y.start + y.length - 1) >> shift_y;
    uint8 sums = 0, other_sums = 0;
    int before = 0;
    for (int column = x.start >> shift_x; column <= right; column += 8) {
        uint8 columns = 0, other_columns = 0;
        int above = 0;
        for (int row = y.start >> shift_y; row <= bottom; row++) {
            int below = WEIGHT_BEFORE(int, y, (row + 1) << shift_y);
            uint weight = (uint)(below - above);
            columns += weight * load_samples(frame, bytes,
                                             part.offset + row * part.stride + column * step, step);
            if (is_pair)
                other_columns +=
                    weight * load_samples(frame, bytes,
                                          other.offset + row * other.stride + column * step, step);
            above = below;
        }
        int8 ends = WEIGHT_BEFORE(int8, x, (column + 1 + LANES) << shift_x);
        uint8 weights = as_uint8(ends - (int8)(before, ends.s012, ends.s3456));
        sums += columns * weights;
        other_sums += other_columns * weights;
        before = ends.s7;
    }
    return (int2)(mean_of(sums), mean_of(other_sums));
}

INLINE int level_of(struct mix mix, int3 means)
{
    int sum = mix.first * means.x + mix.second * means.y + mix.third * means.z + mix.offset;
    return GREATER(LESSER(sum >> (MATRIX_BITS + SAMPLE_BITS), LEVELS - 1), 0);
}

INLINE void store(global void *output, int at, int size, uint bits)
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
    int end = min(first + job.run, job.view.width);
    for (int column = first; column < end; column++) {
        int3 levels = job.fill;
        if (is_shown && column >= picture.x && column < picture.x + picture.width) {
            x.start = window_start(x, column - picture.x);
            int3 means = window_means(frame, job.frame_bytes, job.first, job.first, false, x, y).x;
            if (!job.is_grey)
                means.yz = window_means(frame, job.frame_bytes, job.second, job.third, true, x, y);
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
