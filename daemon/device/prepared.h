// A plan on the device: its constants, the steps of a run, and instances to run it in. It keeps
// nothing of the graph or the plan, so their copies of the weights can be freed.
#pragma once

#include "daemon/device/board.h"
#include "daemon/device/step.h"
#include "daemon/graph/graph.h"

// What one run at a time needs for itself. Its kernels' arguments are already set.
struct instance {
    struct instance *next; // among the idle ones
    cl_mem *buffers;       // by buffer_id, for the scratch buffers that hold themselves
    char **windows;        // likewise: where those that the host copies to or from stay mapped
    cl_kernel *kernels;    // by step
    cl_mem pinned;         // behind `staging`, where the driver gains by it
    char *staging;
};

// A small output, or one with variable rows, passes through the instance's staging memory.
struct output_route {
    size_t size, staging_offset;
    bool staged;
    bool variable_rows;
    size_t max_rows, row_count_offset;
};

struct prepared {
    uint64_t id;
    const struct device *device;
    struct pool pool;
    cl_program *programs;
    size_t program_count;
    struct buffer *buffers; // without their data
    cl_mem *constants;      // by buffer_id
    size_t buffer_count;
    size_t output_bytes;
    size_t staging_bytes;
    bool block_on_host;  // kernels write the output across the bus, which saves the download
    struct step *copies; // transfers that the host does itself, as a run starts or ends
    size_t copy_count, copied_bytes;
    struct step *steps;
    size_t step_count, dispatch_count;
    size_t input_count, output_count;
    struct output_route *outputs;
    bool variable_rows;
    const struct variant *variants[MAX_PLAN_VARIANTS];
    size_t variant_count;
    uint64_t constant_bytes, instance_bytes;

    // The executor's, once it has the graph.
    struct instance *idle;
    unsigned instances, busy_below_high;
    unsigned runs;
    bool growing, cannot_grow, removed;
};

// A background thread's means of using the device.
struct workbench {
    cl_command_queue queue;
    struct board_slot *slot;
};

// The device memory that preparing the plan takes at its peak.
uint64_t plan_device_bytes(const struct plan *plan);

// Takes its own references to the programs. NULL on failure.
struct prepared *prepared_new(uint64_t id, const struct device *device, const struct graph *graph,
                              const struct plan *plan, const cl_program *programs,
                              struct workbench bench, struct status *status);
// No instance may be in use.
void prepared_free(struct prepared *prepared, cl_command_queue queue);

struct instance *instance_new(const struct prepared *prepared, struct workbench bench,
                              struct status *status);
void instance_free(struct instance *instance, const struct prepared *prepared,
                   cl_command_queue queue);

// The parts that prepared.c and instance.c share. `data` may be NULL, for zeros: no buffer ever
// shows what its memory held before.
cl_mem buffer_new(const struct prepared *prepared, size_t size, const void *data,
                  struct workbench bench, struct status *status);
cl_kernel kernel_new(const struct prepared *prepared, const struct instance *instance,
                     const struct dispatch *dispatch, struct status *status);

// The scratch buffer whose OpenCL object this one uses.
static inline buffer_id holder_of(const struct buffer *buffer, buffer_id id)
{
    if (buffer->owner)
        return buffer->owner;
    return buffer->offset ? id : OUTPUT_BLOCK;
}

// `instance` may be NULL for a constant.
static inline cl_mem bound_buffer(const struct prepared *prepared, const struct instance *instance,
                                  buffer_id id)
{
    const struct buffer *buffer = &prepared->buffers[id];
    if (!instance || buffer->kind != BUFFER_SCRATCH)
        return prepared->constants[id];
    return instance->buffers[holder_of(buffer, id)];
}

// The buffer whose window shows a copy's bytes, at their offset.
static inline buffer_id window_of(const struct prepared *prepared, const struct step *copy)
{
    buffer_id id = copy->transfer.buffer;
    return id == OUTPUT_BLOCK ? id : prepared->buffers[id].owner;
}
