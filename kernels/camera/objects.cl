// From a detector's outputs to objects in the frame's pixels.
#include "kernels/camera/view.h"
#include "kernels/detection/elements.h"

// No object is this small and this near the corner, so such a box is in fractions of the input.
#define MOST_AS_FRACTION 4.0F

// YOLOX lists its cells row by row, for strides that double.
static float4 box_on_grid(float4 raw, int anchor, struct yolo job)
{
    int stride = YOLOX_FIRST_STRIDE, columns = (job.width + stride - 1) / stride;
    while (anchor >= columns * ((job.height + stride - 1) / stride)) {
        anchor -= columns * ((job.height + stride - 1) / stride);
        stride *= 2;
        columns = (job.width + stride - 1) / stride;
    }
    return (float4)(raw.x + (float)(anchor % columns), raw.y + (float)(anchor / columns),
                    exact_exp(raw.z), exact_exp(raw.w)) *
           (float)stride;
}

kernel void decode_yolo(global const void *input, global float *boxes, global float *scores,
                        global int *classes, global float *spread_boxes, struct yolo job)
{
    int anchor = (int)get_global_id(0);
    if (anchor >= job.anchors)
        return;
    int at = anchor * job.anchor_stride;
    int first_class = at + (4 + job.has_objectness) * job.value_stride, best = 0, index = 0;
    float score = -INFINITY;
    for (; index + 4 <= job.classes; index += 4) {
        float4 four =
            load_real4(input, first_class + index * job.value_stride, job.value_stride, job.input);
        float most = fmax(fmax(four.x, four.y), fmax(four.z, four.w));
        if (most > score) {
            score = most;
            best = index + (four.x == most ? 0 : four.y == most ? 1 : four.z == most ? 2 : 3);
        }
    }
    for (; index < job.classes; index++) {
        float one = load_real(input, first_class + index * job.value_stride, job.input);
        if (one > score) {
            score = one;
            best = index;
        }
    }
    score *= job.score_scale;
    if (job.has_objectness)
        score *= load_real(input, at + 4 * job.value_stride, job.input) * job.score_scale;

    float4 box = load_real4(input, at, job.value_stride, job.input);
    if (job.is_on_grid)
        box = box_on_grid(box, anchor, job);
    else if (all(box <= MOST_AS_FRACTION))
        box *= convert_float4((int4)(job.width, job.height, job.width, job.height));
    box = (float4)(box.xy - 0.5F * box.zw, box.xy + 0.5F * box.zw);
    if (!all(isfinite(box)) || !isfinite(score)) {
        box = 0;
        score = 0;
    }
    vstore4(box, anchor, boxes);
    vstore4(box + (float)best * job.class_spacing, anchor, spread_boxes);
    scores[anchor] = flush_tiny(score);
    classes[anchor] = best;
}

struct object {
    float4 box;
    int class_number;
    bool is_kept;
};

// Takes a box from the model's input to the frame: (box - from) * scale + to.
struct mapping {
    float4 unit, from, scale, to;
    float4 low, high;
};

static float4 twice(int x, int y)
{
    return convert_float4((int4)(x, y, x, y));
}

static struct mapping mapping_of(struct selection job, global const float *crops)
{
    struct rectangle crop = crop_of(job.view, crops, 0);
    struct mapping mapping = {
        1, 0, 1, 0, twice(crop.x, crop.y), twice(crop.x + crop.width, crop.y + crop.height)};
    if (!job.is_scaled)
        return mapping;
    struct rectangle picture = picture_of(job.view, crop);
    if (job.ssd_boxes)
        mapping.unit = twice(job.view.width, job.view.height);
    mapping.from = twice(picture.x, picture.y);
    mapping.scale = (float2)(exact_divide((float)crop.width, (float)picture.width),
                             exact_divide((float)crop.height, (float)picture.height))
                        .xyxy;
    mapping.to = mapping.low;
    return mapping;
}

static int load_class(global const void *classes, int index, int storage)
{
    if (storage == STORAGE_F32)
        return convert_int_sat(((global const float *)classes)[index]);
    if (storage == STORAGE_S32)
        return ((global const int *)classes)[index];
    return convert_int_sat(((global const long *)classes)[index]);
}

static struct object object_at(int index, global const float *boxes, global const void *classes,
                               global const int *wanted, struct mapping mapping,
                               struct selection job)
{
    struct object object = {0, 0, false};
    if (index < 0 || index >= job.boxes)
        return object;
    float4 box = vload4(index, boxes);
    box = ((job.ssd_boxes ? box.yxwz : box) * mapping.unit - mapping.from) * mapping.scale +
          mapping.to;
    object.box = fmin(fmax(box, mapping.low), mapping.high);
    object.class_number = load_class(classes, index, job.class_storage);
    bool is_wanted = !job.wanted_classes;
    for (int i = 0; i < job.wanted_classes; i++)
        is_wanted |= wanted[i] == object.class_number;
    object.is_kept = is_wanted && !any(isnan(box)) && all(object.box.zw > object.box.xy);
    return object;
}

// Each work-item counts the kept candidates, and those of them that come before its own.
kernel void select_objects(global const float *boxes, global const float *scores,
                           global const void *classes, global const int *indices,
                           global const float *crops, global const int *count,
                           global const int *wanted, global float *out_boxes,
                           global float *out_scores, global int *out_classes,
                           global int *out_positions, global int *out_count, struct selection job)
{
    int own = (int)get_global_id(0);
    if (own >= max(job.candidates, job.rows))
        return;
    int candidates = job.is_counted ? min(*count, job.candidates) : job.candidates;
    struct mapping mapping = mapping_of(job, crops);
    struct object own_object = {0, 0, false};
    float own_score = own < candidates ? scores[own] : 0;
    int kept = 0, rank = 0;
    for (int i = 0; i < candidates; i++) {
        float score = flush_tiny(scores[i]);
        if (!(score > 0 && score >= job.score_threshold))
            continue;
        struct object object =
            object_at(job.has_indices ? indices[i] : i, boxes, classes, wanted, mapping, job);
        kept += object.is_kept;
        rank += object.is_kept && (score > own_score || (score == own_score && i < own));
        if (i == own)
            own_object = object;
    }
    if (own_object.is_kept && rank < job.rows) {
        vstore4(own_object.box, rank, out_boxes);
        out_scores[rank] = own_score;
        out_classes[rank] = own_object.class_number;
        out_positions[rank] = own;
    }
    if (own >= kept && own < job.rows) {
        vstore4((float4)0, own, out_boxes);
        out_scores[own] = 0;
        out_classes[own] = out_positions[own] = 0;
    }
    if (own == 0)
        *out_count = min(kept, job.rows);
}
