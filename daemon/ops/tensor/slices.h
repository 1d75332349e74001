// The family "index": copies that no view describes. Each slice of the output, the elements of its
// innermost axes, comes from a slice of the input that the kernel works out or looks up.
#pragma once

#include "daemon/ops/tensor/gather.h"
#include "kernels/abi/index.h"

// The output, in slices of its axes from `first_axis` on.
struct slices slices_of(const struct plan *plan, const struct tensor *output, int first_axis);
// Of one item. Each slice may miss the caches.
static inline int64_t slice_work(const struct slices *slices)
{
    return 128 + 2 * min64(slices->run, slices->width);
}
void dispatch_slices(struct plan *plan, const char *kernel, const struct slices *slices,
                     const struct arg *args);

// Calls `grow` for each axis along which the node's output is longer than its input. The tensors
// between the steps are scratch.
typedef void axis_growth(struct plan *plan, const struct node *node, int axis,
                         const struct tensor *from, const struct tensor *to);
void grow_axis_by_axis(struct plan *plan, const struct node *node, axis_growth *grow);

// Moves pixels between an NHWC image and its blocks, which lie along the batch axis. `before` is
// where the image starts among the blocks' pixels.
void regroup_to_batch(struct plan *plan, const struct tensor *image, const struct tensor *blocks,
                      const int64_t block[2], const int64_t before[2]);
void regroup_to_space(struct plan *plan, const struct tensor *blocks, const struct tensor *image,
                      const int64_t block[2], const int64_t before[2]);

// A scratch tensor with the type and quantization of `model`.
struct tensor scratch_like(struct plan *plan, const struct tensor *model, struct shape shape);
