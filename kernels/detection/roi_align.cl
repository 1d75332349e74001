// roi_align: one work item for each bin and eight channels.
#include "kernels/abi/roi_align.h"
#include "kernels/detection/elements.h"

// The samples of a bin along one axis. Those before `first` and from `end` on lie outside the
// input. They all read its edge, so each side is taken once, and a huge box costs no more than the
// input.
struct samples {
    float start, step, bin;
    int count, first, end;
};

static float sample_position(struct samples samples, int index)
{
    float within = exact_divide((float)index + 0.5F, (float)samples.count);
    return samples.start + samples.step * (samples.bin + within);
}

static int samples_up_to(struct samples samples, float position)
{
    int count = 0;
    for (int step = 1 << (31 - clz(samples.count)); step > 0; step /= 2) {
        if (count + step <= samples.count && sample_position(samples, count + step - 1) <= position)
            count += step;
    }
    return count;
}

// The count is 0 if the box is not finite.
static struct samples place_samples(float low, float high, int bin, struct axis axis, bool aligned)
{
    float offset = aligned ? 0.5F : 0;
    struct samples samples = {.start = low * axis.scale - offset, .bin = (float)bin};
    float length = (high * axis.scale - offset) - samples.start;
    if (!isfinite(length))
        return samples;
    samples.step = exact_divide(aligned ? length : fmax(length, 1.0F), (float)axis.bins);
    samples.count = axis.samples ? axis.samples : (int)clamp(ceil(samples.step), 1.0F, 0x1p23F);
    samples.end = samples.count;
    if (!axis.samples && samples.count > 4) {
        samples.first = samples_up_to(samples, -2);
        samples.end = samples_up_to(samples, (float)axis.size + 1);
        // Only rounding, in a box of absurd size, puts more than this many inside.
        samples.end =
            samples.first + (int)min((long)samples.end - samples.first, 2L * axis.size + 8);
    }
    return samples;
}

struct tap {
    int low, high; // element offsets
    float low_weight, high_weight;
    float repeats;
};

// `index` runs from first - 1, for the samples before, to `end`, for those after.
static struct tap tap_at(struct samples samples, int index, struct axis axis, bool nnapi)
{
    struct tap tap = {.repeats = 1};
    if (index < samples.first)
        tap.repeats = (float)samples.first;
    if (index == samples.end)
        tap.repeats = (float)(samples.count - samples.end);
    float position = sample_position(samples, index);
    if (!nnapi && (position < -1 || position > (float)axis.size))
        tap.repeats = 0;
    position = fmin(fmax(position, 0.0F), (float)(axis.size - 1));
    int pixel = min(convert_int_sat(position), axis.size - 1);
    tap.low = pixel * axis.stride;
    tap.high = min(pixel + 1, axis.size - 1) * axis.stride;
    tap.high_weight = position - (float)pixel;
    tap.low_weight = 1 - tap.high_weight;
    return tap;
}

static float8 load_channels(global const void *input, int index, int count, struct pooling job)
{
    if (job.channel_stride != 1 || count < 8) {
        float values[8];
#pragma unroll
        for (int i = 0; i < 8; i++)
            values[i] = load_real(input, index + min(i, count - 1) * job.channel_stride, job.input);
        return vload8(0, values);
    }
    if (job.input.storage == STORAGE_F32)
        return vload8(0, (global const float *)input + index);
    if (job.input.storage == STORAGE_F16)
        return vload_half8(0, (global const half *)input + index);
    uchar8 bytes = vload8(0, (global const uchar *)input + index);
    int8 stored =
        job.input.storage == STORAGE_S8 ? convert_int8(as_char8(bytes)) : convert_int8(bytes);
    return convert_float8(stored - job.input.zero_point) * job.input.scale;
}

static float8 sum_samples(global const void *input, int base, int channels, struct samples ys,
                          struct samples xs, struct pooling job)
{
    float8 sum = 0;
    for (int i = max(ys.first - 1, 0); i < min(ys.end + 1, ys.count); i++) {
        struct tap y = tap_at(ys, i, job.y, job.nnapi);
        for (int j = max(xs.first - 1, 0); y.repeats > 0 && j < min(xs.end + 1, xs.count); j++) {
            struct tap x = tap_at(xs, j, job.x, job.nnapi);
            if (x.repeats == 0)
                continue;
            float8 value = 0;
#pragma unroll
            for (int corner = 0; corner < 4; corner++) {
                int index = base + (corner & 2 ? y.high : y.low) + (corner & 1 ? x.high : x.low);
                float weight = (corner & 2 ? y.high_weight : y.low_weight) *
                               (corner & 1 ? x.high_weight : x.low_weight);
                value += weight * load_channels(input, index, channels, job);
            }
            sum += y.repeats * x.repeats * value;
        }
    }
    return sum;
}

kernel void roi_align(global const void *input, global const void *boxes,
                      global const int *batch_index, global const int *wanted, global void *output,
                      struct pooling job)
{
    int item = get_global_id(0);
    if (item >= job.items)
        return;
    int bins = job.y.bins * job.x.bins;
    int blocks = (job.channels - 1) / 8 + 1;
    int row = item / (bins * blocks);
    int bin = (job.planar ? item : item / blocks) % bins;
    int channel = (job.planar ? item / bins : item) % blocks * 8;
    int channels = min(job.channels - channel, 8);

    float4 box = load_real4(boxes, 4 * row, 1, job.boxes);
    float area = (box.s2 - box.s0) * (box.s3 - box.s1);
    if (area >= job.next_area || !(job.is_first || area >= job.least_area))
        return;
    struct samples ys = place_samples(box.s1, box.s3, bin / job.x.bins, job.y, job.aligned);
    struct samples xs = place_samples(box.s0, box.s2, bin % job.x.bins, job.x, job.aligned);
    int image = batch_index[row];
    float8 sum = 0;
    if (image >= 0 && image < job.images && !(job.is_counted && row >= *wanted)) {
        int base = image * job.y.size * job.x.size * job.channels + channel * job.channel_stride;
        sum = sum_samples(input, base, channels, ys, xs, job);
    }

    float sums[8];
    vstore8(sum, 0, sums);
    float count = fmax((float)ys.count * (float)xs.count, 1.0F);
    int first = row * bins * job.channels +
                (job.planar ? channel * bins + bin : bin * job.channels + channel);
    for (int i = 0; i < channels; i++)
        store_real(output, first + i * (job.planar ? bins : 1), job.output,
                   exact_divide(sums[i], count), job.nnapi);
}
