// What the variants of the family "depthwise" share. Their job is a struct convolution.
#pragma once

#include "daemon/ops/linear/convolution.h"
#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"
#include "kernels/abi/depthwise.h"

bool depthwise_read(struct convolution *convolution, struct convolution_operands operands,
                    struct status *status);

void depthwise_lower(struct convolution_operands operands, struct plan *plan);

// The kernel makes its input signed or unsigned.
struct depthwise depthwise_of(const struct convolution *convolution, int lanes, bool is_unsigned);

// Whether it is 3x3 or 5x5, at stride 1, or at stride 2 without dilation.
bool depthwise_is_square(const struct convolution *convolution);
// Whether the tiled kernels can take it: the same, without a depth multiplier.
bool depthwise_tiles(const struct convolution *convolution);

// Tiles of `count` outputs that lie `dilation` apart, enough to cover `size`.
int64_t depthwise_tile_count(int64_t size, int64_t count, int64_t dilation);

// For a variant's `settings`: those of the work-group, and then longer and shorter strips.
enum { STRIP_SETTINGS = GROUP_SETTINGS + 2 };

// How many output rows an item takes.
int32_t depthwise_strip_rows(const struct plan *plan, const struct depthwise *d,
                             int64_t items_per_row);

struct depthwise_launch {
    struct depthwise geometry;
    struct stage_setup stage; // of integers
    struct weight_layout layout;
    struct dispatch dispatch; // of one image, without its arguments
    bool is_planar;           // the kernel takes NCHW as it is
    int64_t group_planes;     // a last argument, unless it is 0
};

// Packs the weights and dispatches.
void depthwise_launch(const struct convolution *convolution, struct depthwise_launch launch,
                      struct plan *plan);
