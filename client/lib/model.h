// What a run refers to. Each run holds a reference to its model and to its regions.
#pragma once

#include "client/lib/client.h"
#include "client/lib/graph.h"

struct armcld_model {
    struct request request; // first, for its callbacks
    armcld_client *client;
    unsigned references;
    uint32_t programs_built, programs_total;
    const Armcld__V1__GraphInfo *info; // empty until the model is ready
    armcld_tensor *tensors;            // the inputs, then the outputs
    bool gives_objects;
    uint64_t handle;
    unsigned generation;
    uint8_t *source; // a packed Source, kept for a later connection, or NULL
    size_t source_size;
};

struct armcld_region {
    armcld_client *client;
    unsigned references;
    uint64_t handle;
    unsigned generation;
    int fd; // kept for a later connection, or -1
    bool read_only;
    void *data;
    size_t size;
};

// These give the object to the client's present connection, unless that has it.
armcld_error model_restore(armcld_model *model);
armcld_error region_restore(armcld_region *region);

const armcld_model *run_model(const armcld_run *run);
