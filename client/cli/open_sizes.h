// The sizes that a model leaves open come from the files that `infer` is given.
#pragma once

#include "client/cli/inputs.h"

// Gives the graph those sizes, and checks it. The caller frees any model, after a failure too.
bool describe_for_inputs(const struct options *options, const struct inputs *inputs,
                         armcld_client *client, armcld_graph *graph, armcld_model **model);
