// Allocating, freeing, pinning and loading a program hold locks in the driver and in the kernel,
// which a run then waits for. So other threads start such work only in the lull after a camera's
// run.
#pragma once

#include <stdint.h>

// From the executor: no such work should start between these two times.
void lull_ends(uint64_t from_ns, uint64_t until_ns);

// Returns in a lull, or after a frame's time without one.
void lull_await(void);
