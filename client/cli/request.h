// Turns one JSON request, a single operator or a graph, into a graph and its input data.
#pragma once

#include <jansson.h>

#include "client/cli/array.h"

// What to do about an input that has no data.
enum missing_data { MISSING_IS_ERROR, MISSING_IS_FINE, MISSING_IS_RANDOM };

struct request {
    armcld_graph *graph;
    struct arrays inputs;
    // A fault in the data alone. The graph is whole, so the daemon can name its faults first.
    struct problem data_problem;
};

bool request_build(struct request *request, json_t *json, const char *folder,
                   enum missing_data missing);
bool request_check_data(const struct request *request);
void request_free(struct request *request);
