// Boxes are (x1, y1, x2, y2). `one` is what a convention adds to a difference to get a side.
#pragma once

#include "kernels/detection/exact_math.h"

static float one_of(bool nnapi)
{
    return nnapi ? 0.0F : 1.0F;
}

static float2 box_sides(float4 box, float one)
{
    return box.hi - box.lo + one;
}

static bool box_is_nan(float4 box)
{
    return isnan(box.s0) || isnan(box.s1) || isnan(box.s2) || isnan(box.s3);
}

static float4 shift_anchor(float4 anchor, int cell, int width, float stride_y, float stride_x)
{
    float2 shift = (float2)((float)(cell % width) * stride_x, (float)(cell / width) * stride_y);
    return anchor + (float4)(shift, shift);
}

// A NaN in, or an infinity less another, gives a NaN out.
static float4 decode_box(float4 box, float4 deltas, float one, float limit, float shrink)
{
    float2 sides = box_sides(box, one);
    float2 centre = deltas.lo * sides + (box.lo + 0.5F * sides);
    float2 growth = (float2)(exact_exp(deltas.z > limit ? limit : deltas.z),
                             exact_exp(deltas.w > limit ? limit : deltas.w));
    float2 reach = 0.5F * (growth * sides);
    return (float4)(centre - reach, centre + reach - shrink);
}

// `image` is (width, height). NaN coordinates stay.
static float4 clip_box(float4 box, float2 image, bool nnapi)
{
    float2 corner = nnapi ? image : floor(image) - 1;
    float4 upper = (float4)(corner, corner);
    box = select(box, upper, box > upper);
    return select(box, (float4)0, box <= 0);
}

static float box_intersection(float4 a, float4 b, float one)
{
    float2 sides = select(a.hi, b.hi, b.hi < a.hi) - select(a.lo, b.lo, b.lo > a.lo) + one;
    sides = select((float2)0, sides, sides > 0);
    return sides.x * sides.y;
}

static float box_area(float4 box, float one)
{
    float2 sides = box_sides(box, one);
    return sides.x * sides.y;
}

static float box_iou(float4 a, float4 b, float one)
{
    float shared = box_intersection(a, b, one);
    if (!(shared > FLT_MIN))
        return 0;
    float joint = box_area(a, one) + box_area(b, one) - shared;
    return joint > FLT_MIN ? exact_divide(shared, joint) : 0;
}

static bool too_close(float iou, float threshold, bool nnapi)
{
    return nnapi ? iou >= threshold : iou > threshold;
}
