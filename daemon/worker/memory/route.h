// How each port's bytes get between a client's memory and the device. A route is chosen once, when
// the graph is prepared.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/plan/plan.h"
#include "daemon/worker/driver/device.h"

// The output block takes the one number that no buffer of a plan has.
enum { OUTPUT_BLOCK = 0 };

enum route_kind {
    ROUTE_NONE,   // there is nothing to move
    ROUTE_COPIED, // the driver transfers it to or from the client's memory
    ROUTE_MAPPED, // the executor copies it through a mapped buffer
    // The driver transfers it to the instance's bounce memory, which is pinned where that helps,
    // and the executor copies on the rows that are valid. For outputs that are small or vary.
    ROUTE_PINNED,
};

struct route {
    enum route_kind kind;
    buffer_id buffer; // the one to transfer or map; OUTPUT_BLOCK for a part of that
    size_t offset;    // in the mapping, or in the bounce memory
    size_t size;
};

struct output_route {
    struct route data;
    struct route row_count; // of an output with variable rows
    size_t max_rows;
};

struct routes {
    struct route *inputs;
    // By input: its buffer in the plan, if kernels only read that, and so may get an imported one
    // instead. Else 0.
    buffer_id *replaceable;
    struct output_route *outputs;
    size_t input_count, output_count;
    bool variable_rows;
    bool block_on_host;   // kernels write the output across the bus, which saves the download
    bool remaps;          // mapped buffers are unmapped while kernels run, as OpenCL asks
    size_t fetched_bytes; // of the output block, which one transfer brings to the bounce memory's
                          // start
    size_t bounce_bytes;
};

// False if memory ran out.
bool routes_choose(struct routes *routes, struct pool *pool, const struct device *device,
                   const struct graph *graph, const struct plan *plan);

// All routes, the inputs' first. NULL after the last.
const struct route *routes_at(const struct routes *routes, size_t index);
