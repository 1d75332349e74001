// After a frame's pause, the code and data that a run needs have left the caches of the server, the
// worker, the driver and the device. Fetching them takes longer than a small run. A rehearsal takes
// the same way just before the run is due: it moves a little of the input, launches the first
// kernels, and has no result.
#pragma once

#include <stdint.h>

// Does nothing if the connection, its graph or its worker has gone, or a rehearsal is under way.
// One that has not started by `deadline_ns` is dropped.
void rehearsal_start(uint64_t connection_id, uint64_t deadline_ns);
