#include "daemon/ops/camera/pixels.h"

#include <inttypes.h>

enum { MAX_PLANES = 3 };

#define FORMAT(name) [ARMCLD__V1__PIXEL_FORMAT__PIXEL_FORMAT_##name]

// Of each component: its plane, its first byte in a row, and the bytes between its samples.
static const struct format {
    enum colour_model model;
    int planes;
    int chroma_shift_x, chroma_shift_y;
    struct {
        int plane, first, step;
    } parts[COMPONENTS];
} formats[] = {
    FORMAT(RGB) = {COLOUR_RGB, 1, 0, 0, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    FORMAT(BGR) = {COLOUR_RGB, 1, 0, 0, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    FORMAT(RGBA) = {COLOUR_RGB, 1, 0, 0, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}}},
    FORMAT(BGRA) = {COLOUR_RGB, 1, 0, 0, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}}},
    FORMAT(ARGB) = {COLOUR_RGB, 1, 0, 0, {{0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    FORMAT(ABGR) = {COLOUR_RGB, 1, 0, 0, {{0, 3, 4}, {0, 2, 4}, {0, 1, 4}}},
    FORMAT(GREY) = {COLOUR_GREY, 1, 0, 0, {{0, 0, 1}, {0, 0, 1}, {0, 0, 1}}},
    FORMAT(NV12) = {COLOUR_YUV, 2, 1, 1, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    FORMAT(NV21) = {COLOUR_YUV, 2, 1, 1, {{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}},
    FORMAT(I420) = {COLOUR_YUV, 3, 1, 1, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    FORMAT(YV12) = {COLOUR_YUV, 3, 1, 1, {{0, 0, 1}, {2, 0, 1}, {1, 0, 1}}},
    FORMAT(YUYV) = {COLOUR_YUV, 1, 1, 0, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    FORMAT(UYVY) = {COLOUR_YUV, 1, 1, 0, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
};

static bool require_side(const char *name, int64_t side, struct status *status)
{
    return (side >= 1 && side <= MAX_FRAME_SIDE) ||
           status_fail(status, side < 1 ? STATUS_PARAM : STATUS_LIMIT,
                       "%s is %" PRId64 "; it must be from 1 to %d", name, side, MAX_FRAME_SIDE);
}

struct plane {
    int64_t rows, row_bytes, offset, stride;
};

// As V4L2 lays out a buffer of which it states only the first stride.
static int64_t implied_stride(const struct plane *planes, int index, int count)
{
    if (index == 0)
        return planes[0].row_bytes;
    const int64_t before = planes[index - 1].stride;
    return max64(planes[index].row_bytes, count == 3 && index == 1 ? divide_up(before, 2) : before);
}

static bool place_plane(const Armcld__V1__FrameParams *params, struct plane *planes, int index,
                        int count, struct status *status)
{
    struct plane *plane = &planes[index];
    plane->stride = (size_t)index < params->n_strides ? params->strides[index]
                                                      : implied_stride(planes, index, count);
    if ((size_t)index < params->n_offsets)
        plane->offset = params->offsets[index];
    else if (index > 0)
        plane->offset = plane[-1].offset + plane[-1].stride * plane[-1].rows;
    if (plane->stride < plane->row_bytes)
        return status_fail(status, STATUS_PARAM,
                           "strides[%d] is %" PRId64 "; a row of that plane has %" PRId64 " bytes",
                           index, plane->stride, plane->row_bytes);
    if (plane->offset < 0)
        return status_fail(status, STATUS_PARAM,
                           "offsets[%d] is %" PRId64 "; it must not be negative", index,
                           plane->offset);
    const int64_t end = plane->offset + plane->stride * plane->rows;
    return end <= INT32_MAX ||
           status_fail(status, STATUS_LIMIT,
                       "with offset %" PRId64 " and stride %" PRId64 ", plane %d ends at byte "
                       "%" PRId64 "; a frame must be under 2 GiB",
                       plane->offset, plane->stride, index, end);
}

bool pixels_locate(const Armcld__V1__FrameParams *params, struct pixels *pixels,
                   struct status *status)
{
    const struct format *format = &formats[params->pixel_format];
    if (!require_side("width", params->width, status) ||
        !require_side("height", params->height, status))
        return false;
    if (params->n_offsets > (size_t)format->planes || params->n_strides > (size_t)format->planes)
        return status_fail(status, STATUS_PARAM,
                           "there are %zu offsets and %zu strides; this pixel format has %d "
                           "plane%s",
                           params->n_offsets, params->n_strides, format->planes,
                           format->planes == 1 ? "" : "s");

    *pixels = (struct pixels){.model = format->model};
    struct plane planes[MAX_PLANES] = {0};
    for (int i = 0; i < COMPONENTS; i++) {
        struct component *part = &pixels->components[i];
        struct plane *plane = &planes[format->parts[i].plane];
        *part = (struct component){.step = format->parts[i].step,
                                   .shift_x = i ? format->chroma_shift_x : 0,
                                   .shift_y = i ? format->chroma_shift_y : 0};
        plane->rows = divide_up(params->height, 1 << part->shift_y);
        plane->row_bytes =
            max64(plane->row_bytes, divide_up(params->width, 1 << part->shift_x) * part->step);
    }
    for (int i = 0; i < format->planes; i++) {
        if (!place_plane(params, planes, i, format->planes, status))
            return false;
        const int64_t end = planes[i].offset + planes[i].stride * planes[i].rows;
        pixels->padded_bytes = max64(pixels->padded_bytes, end);
        pixels->used_bytes =
            max64(pixels->used_bytes, end - planes[i].stride + planes[i].row_bytes);
    }
    for (int i = 0; i < COMPONENTS; i++) {
        const struct plane *plane = &planes[format->parts[i].plane];
        pixels->components[i].offset = (int)plane->offset + format->parts[i].first;
        pixels->components[i].stride = (int)plane->stride;
    }
    return true;
}

bool view_read_crop(struct view *view, int32_t width, int32_t height, const int32_t *crop,
                    size_t count, struct status *status)
{
    if (!require_side("width", width, status) || !require_side("height", height, status))
        return false;
    view->crop = (struct rectangle){0, 0, width, height};
    if (!count)
        return true;
    if (count != 4)
        return status_fail(status, STATUS_PARAM,
                           "crop has %zu values; it takes left, top, right and bottom", count);
    if (crop[0] < 0 || crop[1] < 0 || crop[2] <= crop[0] || crop[3] <= crop[1] || crop[2] > width ||
        crop[3] > height)
        return status_fail(status, STATUS_PARAM,
                           "crop is [%d,%d,%d,%d]; as left, top, right and bottom it must hold a "
                           "pixel and lie inside the frame of %dx%d",
                           crop[0], crop[1], crop[2], crop[3], width, height);
    view->crop = (struct rectangle){crop[0], crop[1], crop[2] - crop[0], crop[3] - crop[1]};
    return true;
}

bool view_read_size(struct view *view, const char *name, const int32_t *size, size_t count,
                    struct status *status)
{
    int64_t sides[2] = {0};
    if (!read_ints(name, size, count, 2, 1, sides, status) ||
        !require_side(name, max64(sides[0], sides[1]), status))
        return false;
    view->height = (int)sides[0];
    view->width = (int)sides[1];
    return true;
}
