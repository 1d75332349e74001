// detection_postprocess. Boxes are (y1, x1, y2, x2), and dimension 1 is the image.
#include "kernels/abi/postprocess.h"
#include "kernels/detection/greedy_nms.h"

// TensorFlow Lite decodes in binary64. Pairs of floats, (value, error), round to the same boxes.
static float2 split(float x)
{
    float high = as_float((as_uint(x) + 0x800) & 0xfffff000U);
    return (float2)(high, x - high);
}

static float2 pair_product(float a, float b)
{
    float2 x = split(a);
    float2 y = split(b);
    float product = a * b;
    float error = x.s0 * y.s0 - product + x.s0 * y.s1 + x.s1 * y.s0 + x.s1 * y.s1;
    return (float2)(product, isfinite(error) ? error : 0);
}

static float2 pair_quotient(float a, float b)
{
    float quotient = exact_divide(a, b);
    float2 back = pair_product(quotient, b);
    float error = exact_divide(a - back.s0 - back.s1, b);
    return (float2)(quotient, isfinite(error) ? error : 0);
}

// The two ends of a box along one axis.
static float2 decode_axis(float2 shift, float2 growth, float anchor_centre, float anchor_side)
{
    float2 moved = pair_product(shift.s0, anchor_side);
    float centre = moved.s0 + anchor_centre;
    float part = centre - moved.s0;
    float error = (moved.s0 - (centre - part)) + (anchor_centre - part);
    error += moved.s1 + shift.s1 * anchor_side;
    centre += isfinite(error) ? error : 0;

    struct wide_float factor = wide_exp(growth.s0, growth.s1);
    float2 side = pair_product(factor.high, anchor_side);
    float reach =
        times_power_of_two(side.s0 + (side.s1 + factor.low * anchor_side), factor.power - 1);
    return isnan(growth.s0) ? (float2)NAN : (float2)(centre - reach, centre + reach);
}

static int first_score(struct detector job, int image, int anchor)
{
    return (image * job.anchor_count + anchor + 1) * job.columns - job.classes;
}

static uint class_key(global const void *scores, int first, int label, struct detector job)
{
    return score_key(load_real(scores, first + label, job.scores));
}

static float best_score(global const void *scores, int first, struct detector job)
{
    if (storage_size(job.scores.storage) > 1) {
        uint best = 0;
        for (int label = 0; label < job.classes; label++)
            best = max(best, class_key(scores, first, label, job));
        return best ? entry_score(make_entry(best, 0)) : NAN;
    }
    global const uchar *stored = (global const uchar *)scores + first;
    uchar bias = job.scores.storage == STORAGE_S8 ? 0x80 : 0;
    uchar best = 0;
    for (int label = 0; label < job.classes; label++)
        best = max(best, (uchar)(stored[label] ^ bias));
    return (float)(best - bias - job.scores.zero_point) * job.scores.scale;
}

// Only an anchor with a score that reaches the threshold gets a box.
kernel void decode_anchors(global const void *box_encodings, global const void *scores,
                           global const void *anchors, global float4 *boxes,
                           global float *best_scores, struct detector job, float score_threshold)
{
    int anchor = get_global_id(0);
    int image = get_global_id(1);
    if (anchor >= job.anchor_count || image >= job.images)
        return;
    int row = image * job.anchor_count + anchor;
    float score = best_score(scores, first_score(job, image, anchor), job);
    float4 box = NAN;
    if (score_key(score) >= score_key(score_threshold)) {
        float4 code = load_real4(box_encodings, row * job.encoding_size, 1, job.box_encodings);
        float4 base = load_real4(anchors, 4 * anchor, 1, job.anchors);
        box.even = decode_axis(pair_quotient(code.s0, job.box_scale[0]),
                               pair_quotient(code.s2, job.box_scale[2]), base.s0, base.s2);
        box.odd = decode_axis(pair_quotient(code.s1, job.box_scale[1]),
                              pair_quotient(code.s3, job.box_scale[3]), base.s1, base.s3);
    }
    best_scores[row] = score;
    boxes[row] = box;
}

// A group for each class, or in the fast mode one in all, on the best scores.
GROUP_KERNEL void suppress_anchors(global const void *scores, global const void *boxes,
                                   global ulong *pending, global ulong *kept, struct detector job,
                                   struct greedy nms)
{
    local ulong space[REDUCE_SPACE];
    int image = get_global_id(1);
    int first_row = image * job.anchor_count;
    int index = image * job.lists + GROUP_INDEX;
    struct greedy_list list = {job.regular ? first_score(job, image, 0) + GROUP_INDEX : first_row,
                               4 * first_row, job.anchor_count, job.capacity};
    nms.boxes.storage = STORAGE_F32; // constants, for the compiler's sake
    nms.method = METHOD_HARD;
    greedy_nms(scores, boxes, pending + index * job.anchor_count, kept + index * job.capacity, list,
               nms, space);
}

struct detections {
    global float4 *boxes;
    global float *classes, *scores;
};

static void put_detection(struct detections out, int slot, float4 box, int label, float score)
{
    out.boxes[slot] = box;
    out.classes[slot] = (float)label;
    out.scores[slot] = score;
}

// Puts `entry` into a heap, worst score on top, that has a hole at `top`. The hole sinks to a leaf
// and the entry rises from there.
static void refill_heap(global ulong *heap, int size, int top, ulong entry)
{
    int hole = top;
    for (int child = 2 * hole + 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && entry_key(heap[child + 1]) <= entry_key(heap[child]);
        heap[hole] = heap[child];
        hole = child;
    }
    for (; hole > top && entry_key(heap[(hole - 1) / 2]) > entry_key(entry); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = entry;
}

// The `size` best classes, by heap selection, which orders ties as TensorFlow Lite's does.
static void best_classes(global const void *scores, int first, global ulong *heap, int size,
                         struct detector job)
{
    for (int label = 0; label < size; label++)
        heap[label] = make_entry(class_key(scores, first, label, job), label);
    for (int top = size / 2 - 1; top >= 0; top--)
        refill_heap(heap, size, top, heap[top]);
    for (int label = size; label < job.classes; label++) {
        uint key = class_key(scores, first, label, job);
        if (key > entry_key(heap[0]))
            refill_heap(heap, size, 0, make_entry(key, label));
    }
    for (int last = size - 1; last > 0; last--) {
        ulong entry = heap[last];
        heap[last] = heap[0];
        refill_heap(heap, last, 0, entry);
    }
}

// An item for each detection.
kernel void write_fast(global const void *scores, global const float4 *boxes,
                       global const ulong *kept, global ulong *heaps, global float4 *out_boxes,
                       global float *out_classes, global float *out_scores, global float *out_count,
                       struct detector job)
{
    int place = get_global_id(0);
    int image = get_global_id(1);
    if (place >= job.max_detections || image >= job.images)
        return;
    kept += image * job.capacity;
    struct detections out = {out_boxes, out_classes, out_scores};
    int slot = (image * job.max_detections + place) * job.classes_per_detection;
    int filled = 0;
    if (place < job.capacity && kept[place]) {
        int anchor = entry_index(kept[place]);
        int first = first_score(job, image, anchor);
        filled = min(job.classes_per_detection, job.classes);
        best_classes(scores, first, heaps + slot, filled, job);
        for (int i = 0; i < filled; i++) {
            int label = entry_index(heaps[slot + i]);
            put_detection(out, slot + i, boxes[image * job.anchor_count + anchor], label,
                          load_real(scores, first + label, job.scores));
        }
        if (place + 1 == job.capacity || !kept[place + 1])
            out_count[image] = (float)(place + 1);
    } else if (place == 0) {
        out_count[image] = 0;
    }
    for (int i = filled; i < job.classes_per_detection; i++)
        put_detection(out, slot + i, (float4)0, 0, 0);
}

// An item for each place in the kept lists, and for each output slot, which it clears if unused.
kernel void write_regular(global const float4 *boxes, global const ulong *kept,
                          global float4 *out_boxes, global float *out_classes,
                          global float *out_scores, global float *out_count, struct detector job,
                          struct contest contest)
{
    int item = get_global_id(0);
    int image = get_global_id(1);
    if (image >= job.images)
        return;
    int slots = job.max_detections * job.classes_per_detection;
    kept += image * job.lists * job.capacity;
    struct detections out = {out_boxes, out_classes, out_scores};

    if (item < job.lists * job.capacity && kept[item]) {
        int rank = contest_rank(kept, item / job.capacity, item % job.capacity, contest);
        if (rank < contest.limit)
            put_detection(out, image * slots + rank,
                          boxes[image * job.anchor_count + entry_index(kept[item])],
                          item / job.capacity, entry_score(kept[item]));
    }
    if (item >= slots)
        return;
    int count = 0;
    for (int list = 0; list < job.lists && count < contest.limit; list++) {
        global const ulong *entries = kept + list * job.capacity;
        for (int place = 0; place < job.capacity && entries[place]; place++)
            count++;
    }
    count = min(count, contest.limit);
    if (item >= count)
        put_detection(out, image * slots + item, (float4)0, 0, 0);
    if (item == 0)
        out_count[image] = (float)count;
}
