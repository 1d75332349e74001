// The measurements of the command `bench`, for other commands too.
#pragma once

#include <jansson.h>

#include "client/cli/options.h"

// What --json prints, or NULL on failure. NULL inputs are random. It frees the graph once that is
// prepared, as an application would.
json_t *bench_run(const struct options *options, json_t *name, armcld_graph **graph,
                  const struct array *inputs);
