// A matrix product, or a convolution seen as one: the job of the family "gemm", and what its
// variants share.
#pragma once

#include "daemon/ops/linear/options.h"
#include "daemon/ops/linear/weights.h"
#include "kernels/abi/product.h"

struct gemm {
    const struct linear *linear;
    buffer_id input, output;
    int64_t input_bytes;
    struct product product;
    bool gather;              // rows are patches, not plain runs of memory
    struct stage_setup stage; // of an integer product; gemm_lower sets it
    buffer_id wanted;         // unless 0, how many images are; a plain row is one
    bool is_counted;          // the kernel takes that
};

// Plain rows, `rows` for each batch of the weights. The geometry is that of a column of pixels.
struct gemm gemm_of(const struct linear *linear, int64_t rows);

void gemm_lower(struct gemm gemm, struct plan *plan);

// For a variant's `fits`.
bool gemm_is_integer(const void *job, const struct plan *plan);

// For a kernel that moves floats as bytes: makes the depth, the channels and the strides of A count
// those.
void gemm_count_bytes(struct gemm *gemm);

// The widest aligned load that never straddles two pixels.
int gemm_granule(const struct gemm *gemm);
// How many tiles of this size each compute unit would get.
int64_t gemm_tiles_per_unit(const struct gemm *gemm, const struct plan *plan, int rows,
                            int columns);

// When each row is read many times, one copy into whole vectors costs less than narrow loads.
bool gemm_pads_rows(const struct gemm *gemm);
// Copies the input so that each pixel's channels, in each group, are a multiple of that many bytes.
void gemm_pad_channels(struct gemm *gemm, int multiple, struct plan *plan);

// One pixel of zero points, for the taps outside the image.
buffer_id gemm_padding(const struct gemm *gemm, struct plan *plan);

// How the items of the portable kernels divide a product. A work-group is 8 items across.
struct tiling {
    int rows, panels;   // of an item's outputs; it has four columns of each panel
    int group_rows;     // items down a work-group
    int log_parts;      // see kernels/linear/tile.h
    int items_per_unit; // that fill the device; 0 for the usual
    bool along_lines;   // likewise
};

// A Mali has no registers for a whole vector of each row beside a patch's place.
static inline bool gemm_is_tight(const struct gemm *gemm, const struct plan *plan)
{
    return gemm->gather && plan->device.gpu.family == GPU_MALI;
}

// How many items there are down the product, before any split.
int64_t gemm_tiles_down(const struct gemm *gemm, struct tiling tiling);

// For kernels/linear/tile.h. `most` is what gemm_fit_tiling was given.
struct options gemm_tile_options(const struct gemm *gemm, struct tiling tiling, struct tiling most);

// For a variant's `settings`, if it uses the next two.
enum { TILING_SETTINGS = 7 };

// The tiling of the plan's setting, given the variant's own.
struct tiling gemm_set_tiling(struct tiling own, const struct plan *plan);

// Splits the tiles while they are too few to fill the device, and fits the work-group to it. `step`
// is how many channels an item takes at a time.
struct tiling gemm_fit_tiling(const struct gemm *gemm, struct tiling tiling, int step,
                              const struct plan *plan);

// For a variant whose kernel has COUNT_PARAMETER. Gives its compiler option, with a space before.
const char *gemm_follow_count(struct gemm *gemm);
static inline struct arg gemm_count_arg(const struct gemm *gemm)
{
    return gemm->is_counted ? READS(gemm->wanted) : NO_ARG;
}

// Packs B and dispatches. The integer kernels that use it take the same arguments;
// `extra` may be one more.
void gemm_launch(struct gemm *gemm, struct plan *plan, struct weight_layout layout,
                 struct dispatch dispatch, struct arg extra);
