// Where a frame's pixels lie in a model's input.
#pragma once

#include "kernels/abi/camera.h"

// A box is rounded to whole pixels. One that misses the frame, or is not a number, has no area.
static struct rectangle crop_of(struct view view, global const float *boxes, int row)
{
    struct rectangle crop = view.crop;
    if (!view.has_boxes)
        return crop;
    float4 box = vload4(row, boxes);
    int4 low = (int4)(crop.x, crop.y, crop.x, crop.y);
    int4 high = low + (int4)(crop.width, crop.height, crop.width, crop.height);
    int4 edges = any(isnan(box)) ? low : clamp(convert_int4_sat_rte(box), low, high);
    crop.x = edges.s0;
    crop.y = edges.s1;
    crop.width = max(edges.s2 - edges.s0, 0);
    crop.height = max(edges.s3 - edges.s1, 0);
    return crop;
}

static int scale_side(int side, int to, int from)
{
    return max((side * to + from / 2) / from, 1);
}

// The part of the model's input that the crop fills.
static struct rectangle picture_of(struct view view, struct rectangle crop)
{
    struct rectangle picture = {0, 0, view.width, view.height};
    if (view.fit == FIT_STRETCH || !crop.width || !crop.height)
        return picture;
    if (crop.width * view.height >= crop.height * view.width)
        picture.height = scale_side(crop.height, view.width, crop.width);
    else
        picture.width = scale_side(crop.width, view.height, crop.height);
    if (view.fit == FIT_LETTERBOX) {
        picture.x = (view.width - picture.width) / 2;
        picture.y = (view.height - picture.height) / 2;
    }
    return picture;
}
