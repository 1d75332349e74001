// Makes a known answer's graph, and checks what the device gives for it. A constant that is stored
// without data is filled with noise, the same as the references had. Its floats have so few bits
// that sums of their products are exact, in whatever order they are added.
#pragma once

#include "daemon/worker/executor/run.h"
#include "daemon/worker/executor/workbench.h"
#include "daemon/worker/programs/known_answers.h"

// The device as the graph is to be planned for.
struct device_info known_device(const struct known_answer *known, struct device_info device);

// NULL if memory ran out.
struct graph *known_graph(const struct known_answer *known, struct status *status);

// Runs it once. `graph` is what `resident` was made from.
bool gives_known_answer(struct resident *resident, const struct graph *graph,
                        const struct known_answer *known, struct workbench bench,
                        struct status *status);
