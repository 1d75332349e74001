// What the detection operators share: types and parameter checks.
#pragma once

#include "daemon/ops/rules.h"
#include "kernels/abi/encoding.h"

#define DTYPES_SCORES (DTYPES_FLOAT | DTYPES_QASYMM8)

// A tensor that was left out gets a harmless one.
struct encoding encoding_of(const struct tensor *tensor);

// Float `data` goes with tensors of its own type, and 8-bit data with `quantized`. Both need their
// scales.
bool require_companion(const struct tensor *tensor, const struct tensor *data, enum dtype quantized,
                       struct status *status);

// Finds what decides the number of rows in a node's inputs from `first` to `last`, or NULL.
bool find_rows(const struct node *node, size_t first, size_t last, struct tensor **rows,
               struct status *status);

// Reads `count` finite numbers above 0. An empty list leaves the defaults in `out`, where 0 makes
// the parameter required.
bool read_positive(const char *name, const float *values, size_t given, size_t count, float *out,
                   struct status *status);
bool require_between(const char *name, float value, float low, float high, struct status *status);
bool require_count(const char *name, int32_t value, struct status *status);
// A count, or -1 for no limit.
bool require_limit(const char *name, int32_t value, struct status *status);
int64_t apply_limit(int64_t count, int32_t limit);

bool require_candidates(const struct node *node, const struct tensor *scores, int64_t count,
                        struct status *status);
// Bounds the worst case of one NMS, and with it the number of its steps.
bool require_nms_size(int64_t candidates, int64_t kept, struct status *status);

static inline buffer_id scratch_per_image(struct plan *plan, int64_t images, int64_t count,
                                          size_t size)
{
    return plan_scratch(plan, images * count * (int64_t)size);
}

static inline bool is_nnapi(Armcld__V1__Convention convention)
{
    return convention == ARMCLD__V1__CONVENTION__CONVENTION_NNAPI;
}

// A buffer that the first step writes and the later ones update.
static inline struct arg step_state(buffer_id buffer, bool first_step)
{
    return first_step ? WRITES(buffer) : UPDATES(buffer);
}
