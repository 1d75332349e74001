// Graphs that differ may still have layers in common, such as one detector behind two cameras of
// different sizes. A constant is known by a digest of how it was made, and the device keeps one
// copy of each. The digest is SHA-256, since a client that forged one could change another's
// weights.
#pragma once

#include "daemon/plan/plan.h"
#include "daemon/worker/driver/opencl.h"

struct common_use;

// Of one graph. A zeroed one is empty.
struct commons {
    struct common_use *uses;
    size_t count;
    uint64_t bytes;
};

// For any thread, once setup has made the plan's constants. Swaps each large one for an equal one
// that exists, or else offers it to later graphs. Returns the bytes that this has freed. If memory
// runs out, it shares less.
uint64_t commons_join(struct commons *commons, const struct plan *plan, cl_mem *constants);

// For any thread. Takes out of `constants` those that other graphs have too, and returns their
// bytes.
uint64_t commons_leave(struct commons *commons, cl_mem *constants);

// For the executor's thread, with a change of 1 or -1: the bytes that no other counted graph has.
uint64_t commons_count(const struct commons *commons, int change);
