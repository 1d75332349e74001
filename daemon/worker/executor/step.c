#include "daemon/worker/executor/step.h"

#include <string.h>

#include "daemon/base/util.h"

// Memory that is touched for the first time is the slow case.
static const double TRANSFER_NS_PER_BYTE = 0.1, FRESH_NS_PER_BYTE = 0.5;
// For an item's instruction, on one compute unit.
static const double CPU_INSTRUCTION_NS = 0.25, GPU_INSTRUCTION_NS = 1.0 / 64;

static uint64_t groups_along(const struct dispatch *dispatch, int axis)
{
    return dispatch->global[axis] / dispatch->local[axis];
}

struct step step_for_dispatch(const struct dispatch *dispatch, const struct device_info *device)
{
    const double group_work =
        (double)dispatch->work *
        (double)(dispatch->local[0] * dispatch->local[1] * dispatch->local[2]);
    return (struct step){
        .kind = STEP_DISPATCH,
        .worst_ns = group_work * (device->is_cpu ? CPU_INSTRUCTION_NS : GPU_INSTRUCTION_NS) /
                    device->compute_units,
        .units = groups_along(dispatch, 0) * groups_along(dispatch, 1) * groups_along(dispatch, 2),
        .min_units = (uint64_t)device->compute_units * 2,
        .turn = turn_for(dispatch->kernel),
        .dispatch = *dispatch,
    };
}

struct step step_for_transfer(enum step_kind kind, buffer_id buffer, size_t size, size_t place)
{
    uint64_t units = divide_up((int64_t)size, TRANSFER_UNIT_BYTES);
    return (struct step){
        .kind = kind,
        .units = units,
        .min_units = 1,
        .unit_ns = TRANSFER_NS_PER_BYTE * (double)size / (double)units,
        .worst_ns = FRESH_NS_PER_BYTE * (double)size / (double)units,
        .transfer = {buffer, size, place},
    };
}

struct step step_for_fill(struct fill fill)
{
    struct step step = step_for_transfer(STEP_FILL, 0, fill.size, 0);
    step.unit_ns = step.worst_ns;
    step.fill = fill;
    return step;
}

// Work-groups are numbered with x innermost. A piece must be a box: whole planes, whole rows within
// a plane, or part of a row.
static uint64_t fit_to_box(const struct dispatch *dispatch, uint64_t first, uint64_t units)
{
    uint64_t row = groups_along(dispatch, 0), plane = row * groups_along(dispatch, 1);
    if (first % plane == 0 && units >= plane)
        return units - units % plane;
    if (first % row == 0 && units >= row)
        return min64((int64_t)(units - units % row), (int64_t)(plane - first % plane));
    return min64((int64_t)units, (int64_t)(row - first % row));
}

uint64_t step_piece(const struct step *step, uint64_t first, double unit_ns, double budget_ns)
{
    uint64_t left = step->units - first, units;
    if (step->unit_ns == 0) // its cost is unknown, and may be anything
        units = step->min_units;
    else if (budget_ns >= unit_ns * (double)left)
        units = left;
    else
        units = budget_ns > 0 ? (uint64_t)(budget_ns / unit_ns) : 0;
    if (units < left) {
        units = max64((int64_t)(units - units % step->min_units), (int64_t)step->min_units);
        if (units + step->min_units > left)
            units = left;
    }
    units = min64((int64_t)units, (int64_t)left);
    if (step->kind != STEP_DISPATCH || units == step->units)
        return units;
    return fit_to_box(&step->dispatch, first, units);
}

cl_int step_enqueue_kernel(const struct step *step, uint64_t first, uint64_t units,
                           cl_command_queue queue, cl_kernel kernel, cl_event *event)
{
    const struct dispatch *dispatch = &step->dispatch;
    const size_t *local = dispatch->local;
    if (units == step->units)
        return turn_launch(step->turn, queue, kernel, NULL, dispatch->global, local, event);
    size_t offset[3], global[3];
    for (int axis = 0; axis < 3; axis++) {
        uint64_t groups = groups_along(dispatch, axis);
        offset[axis] = first % groups * local[axis];
        global[axis] = clamp64((int64_t)units, 1, (int64_t)groups) * local[axis];
        first /= groups;
        units /= groups;
    }
    return turn_launch(step->turn, queue, kernel, offset, global, local, event);
}

cl_int step_enqueue_transfer(const struct step *step, uint64_t first, uint64_t units,
                             cl_command_queue queue, cl_mem buffer, void *host, cl_event *event)
{
    size_t offset = first * TRANSFER_UNIT_BYTES;
    size_t size =
        min64((int64_t)units * TRANSFER_UNIT_BYTES, (int64_t)(step->transfer.size - offset));
    char *bytes = (char *)host + offset;
    if (step->kind == STEP_UPLOAD)
        return clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, size, bytes, 0, NULL, event);
    return clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, size, bytes, 0, NULL, event);
}

cl_int fill_enqueue(const struct fill *fill, size_t offset, size_t most, cl_command_queue queue,
                    cl_event *event)
{
    const size_t size = fill->size - offset < most ? fill->size - offset : most;
    if (fill->data)
        return clEnqueueWriteBuffer(queue, fill->buffer, CL_FALSE, offset, size,
                                    (const char *)fill->data + offset, 0, NULL, event);
    cl_uchar pattern[16];
    memset(pattern, fill->byte, sizeof(pattern));
    return clEnqueueFillBuffer(queue, fill->buffer, pattern,
                               size % sizeof(pattern) ? 1 : sizeof(pattern), offset, size, 0, NULL,
                               event);
}

uint64_t elapsed_ns(cl_event first, cl_event last)
{
    cl_ulong start = 0, end = 0;
    if (clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL) ||
        clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL))
        return 0;
    return end > start ? end - start : 0;
}
