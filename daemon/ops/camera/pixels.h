// Where a frame keeps its pixels, and which of them a model sees.
#pragma once

#include "daemon/ops/rules.h"
#include "kernels/abi/camera.h"

// So that a side times 65536 fits in 31 bits.
enum { MAX_FRAME_SIDE = 1 << 14, COMPONENTS = 3 };

enum colour_model { COLOUR_RGB, COLOUR_YUV, COLOUR_GREY };

struct pixels {
    enum colour_model model;
    struct component components[COMPONENTS];
    int64_t used_bytes;   // to the last pixel
    int64_t padded_bytes; // to the end of the last row's stride
};

bool pixels_locate(const Armcld__V1__FrameParams *params, struct pixels *pixels,
                   struct status *status);

// These two fill in their parts of a view. An empty crop is the whole frame.
bool view_read_crop(struct view *view, int32_t width, int32_t height, const int32_t *crop,
                    size_t count, struct status *status);
bool view_read_size(struct view *view, const char *name, const int32_t *size, size_t count,
                    struct status *status);
