// A run is a list of steps: uploads, dispatches, downloads. A step is made of units, work-groups or
// blocks of bytes, so that the scheduler can give the device as small a piece of it as it likes.
#pragma once

#include "daemon/worker/driver/device.h"
#include "daemon/worker/driver/turns.h"
#include "daemon/worker/memory/route.h"

enum { TRANSFER_UNIT_BYTES = 256 << 10 };

enum step_kind {
    STEP_UNMAP,
    STEP_UPLOAD,
    STEP_DISPATCH,
    STEP_DOWNLOAD,
    STEP_BOUNCE,
    STEP_MAP,
    STEP_FILL
};

struct step {
    enum step_kind kind;
    uint64_t units;
    uint64_t min_units; // a smaller piece would leave the device half idle
    double unit_ns;     // what a unit is expected to take; 0 until it has been measured
    double worst_ns;    // what it could take, whatever was measured; 0 if all units are alike
    struct turn *turn;  // of a dispatch, or NULL
    union {
        struct dispatch dispatch;
        struct {
            buffer_id buffer; // or OUTPUT_BLOCK
            size_t size;
            size_t place; // the run's port, or the offset in the bounce memory
        } transfer;
        struct fill {
            cl_mem buffer;
            size_t size;
            const void *data; // or NULL, for `byte` throughout
            cl_uchar byte;
        } fill;
    };
};

struct step step_for_dispatch(const struct dispatch *dispatch, const struct device_info *device);
struct step step_for_transfer(enum step_kind kind, buffer_id buffer, size_t size, size_t place);
struct step step_for_fill(struct fill fill);

// How many units, from `first` on, make the next piece. It is at least 1, even with no budget.
// `unit_ns` is what to reckon with for each.
uint64_t step_piece(const struct step *step, uint64_t first, double unit_ns, double budget_ns);

// For a piece from step_piece. `event` may be NULL unless the step has a turn.
cl_int step_enqueue_kernel(const struct step *step, uint64_t first, uint64_t units,
                           cl_command_queue queue, cl_kernel kernel, cl_event *event);
cl_int step_enqueue_transfer(const struct step *step, uint64_t first, uint64_t units,
                             cl_command_queue queue, cl_mem buffer, void *host, cl_event *event);
cl_int fill_enqueue(const struct fill *fill, size_t offset, size_t most, cl_command_queue queue,
                    cl_event *event);

// From the start of one completed command to the end of another. 0 if the timer failed.
uint64_t elapsed_ns(cl_event first, cl_event last);
