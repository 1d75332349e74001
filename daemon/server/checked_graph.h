// A graph or a model file that has passed validation: what a client is told about it, and the
// sealed bytes from which any worker can prepare it. Making one is slow; any thread may do it.
#pragma once

#include "daemon/graph/graph.h"
#include "daemon/import/pipeline/pipeline.h"
#include "proto/armcld.pb-c.h"

struct check_options {
    Armcld__V1__Format format;
    struct import_options import;
    const Armcld__V1__Pipeline *pipeline; // or NULL
    size_t max_graph_bytes;
    struct graph_limits limits;
    bool keep_bytes;
};

struct port_facts {
    const char *name;
    struct shape shape;
    uint64_t bytes;
    bool variable_rows;
    int variable_axis;
};

struct checked_graph {
    struct pool pool;
    Armcld__V1__GraphInfo info; // without what only a prepare knows
    struct port_facts *inputs, *outputs;
    struct graph_limits limits;
    uint64_t interface; // a hash of all that a client relies on: the ports and the metadata

    // With keep_bytes: the serialized Graph.
    int fd;
    size_t size;
    uint64_t hash;
};

// The limits in force. Only for the event loop's thread.
struct check_options check_options_for(Armcld__V1__Format format, bool keep_bytes);

// NULL on failure. The classifier is for a pipeline, and may have no bytes.
struct checked_graph *checked_graph_new(struct model_bytes source, struct model_bytes classifier,
                                        const struct check_options *options, struct status *status);
// For a model that was refused: only `info`, as the file states it. NULL if it cannot be read.
struct checked_graph *checked_graph_outline(const uint8_t *bytes, size_t size);
void checked_graph_free(struct checked_graph *graph);

// Compares every byte: the hash is not a cryptographic one.
bool checked_graph_equal(const struct checked_graph *a, const struct checked_graph *b);
