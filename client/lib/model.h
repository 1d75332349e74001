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
};

struct armcld_region {
    armcld_client *client;
    unsigned references;
    uint64_t handle;
    void *data;
    size_t size;
};
