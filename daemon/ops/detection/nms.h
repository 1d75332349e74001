// The family "nms" serves every operator that suppresses boxes. Its variants say only how wide the
// work-groups are, and each operator lowers itself for that.
#pragma once

#include "daemon/ops/detection/common.h"

enum { PAIR_WORK = 24 }; // to compare two boxes

struct nms_form {
    size_t most_items; // in a work-group
    bool matrix;       // conflicts are first written down for the whole device to share
};

struct nms_job {
    const struct node *node;
    void (*lower)(const struct node *node, struct nms_form form, struct plan *plan);
    int64_t matrix_images; // 0 if the operator has no use for a matrix
};

// A power of two that the form and the device allow, and at most `most`.
size_t nms_group_size(const struct plan *plan, struct nms_form form, size_t most);

// Groups above 256 items use 24 KB of local memory, the others 12.
static inline bool nms_has_room(const struct plan *plan)
{
    return plan->device.local_memory_bytes >= 32768;
}
