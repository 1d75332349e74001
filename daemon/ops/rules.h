// Checks and derivations that several operators share.
#pragma once

#include "daemon/graph/placement.h"
#include "daemon/ops/registry.h"
#include "daemon/plan/choice.h"
#include "kernels/abi/fixed_point.h"
#include "kernels/abi/spacing.h"
#include "kernels/abi/stage.h"
#include "kernels/abi/storage.h"

bool require_rank(const struct tensor *tensor, int low, int high, struct status *status);
bool require_same_dtype(const struct tensor *tensor, const struct tensor *model,
                        struct status *status);
// The same type, scale and zero point.
bool require_same_encoding(const struct tensor *tensor, const struct tensor *model,
                           struct status *status);
// A quantized tensor must have a scale; other types pass.
bool require_scale(const struct tensor *tensor, struct status *status);
bool require_shape(const struct tensor *tensor, struct shape shape, struct status *status);

// A work-group cannot be interrupted, so what one output may depend on is limited.
enum { MAX_WINDOW_TERMS = 1 << 20, MAX_ROW_TERMS = 1 << 22 };
bool require_terms(const struct tensor *tensor, int64_t terms, int64_t most, struct status *status);

// Reads `count` integers of at least `low`. An empty list leaves the defaults in `out`, which
// must meet `low` too: a default below it makes the parameter required.
bool read_ints(const char *name, const int32_t *values, size_t given, size_t count, int low,
               int64_t *out, struct status *status);

// A rank-4 activation in either layout. Strides are in elements.
struct image {
    int64_t batch, height, width, channels;
    int64_t y_stride, x_stride, channel_stride;
};
struct image image_of(const struct shape *shape, Armcld__V1__Layout layout);
struct shape image_shape(Armcld__V1__Layout layout, int64_t batch, int64_t height, int64_t width,
                         int64_t channels);

// A window that slides over an image. Pairs are [height, width].
struct window {
    int64_t size[2], stride[2], dilation[2];
    int64_t before[2]; // padding
    int64_t output[2];
};

// Given size, stride and dilation, works out the padding and the output size. Every coordinate in
// the padded input then fits in int32.
bool window_place(struct window *window, const struct image *input, Armcld__V1__PaddingMode mode,
                  const int32_t *padding, size_t padding_count, struct status *status);

bool activation_range(Armcld__V1__Activation activation, const float *clamp, size_t clamp_count,
                      struct real_range *range, struct status *status);

// What the checked parameters of any operator clamp to, by `activation` and `clamp`.
struct real_range params_range(const void *params);
// False if the parameters have no `clamp`. `bounds` must last as long as they do.
bool params_set_clamp(void *params, float bounds[2]);

// In stored integers, zero point included.
struct stored_range {
    int32_t low, high;
};
struct stored_range quantize_range(struct real_range range, const struct tensor *output);

struct fixed_point fixed_point_of(double real);

enum storage storage_of(const struct tensor *tensor);

// If the input has variable rows, `rows` becomes their count. It must not be another already.
bool share_rows(const struct tensor *input, struct tensor **rows, struct status *status);
// An optional input `count`: one S32, which says how many of the leading rows are wanted.
#define COUNT_PORT                                                                                 \
    {                                                                                              \
        .role = "count", .dtypes = DTYPE_BIT(S32), .optional = true                                \
    }
// A tensor that was left out passes.
bool require_one_element(const struct tensor *tensor, struct status *status);
// The buffer that says how many rows a node must compute: that of `count`, which may be NULL, or of
// its output's variable rows. 0 for all.
buffer_id wanted_rows(const struct node *node, const struct tensor *count);

// Compiler options for kernels/detection/exact_math.h.
const char *exact_math_options(const struct plan *plan);

// The largest power of two, up to 16, that divides a number of bytes.
int unit_of(int64_t bytes);

// In elements, of rows that take the axes from `axis` on.
struct spacing spacing_of(const struct tensor *tensor, int axis);

// For an operator's `takes_view`: whether an NHWC image's pixels are evenly spaced, and as well
// aligned as they would be in a buffer of their own.
bool has_aligned_pixels(const struct tensor *image, const struct placement *placement);
