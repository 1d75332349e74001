// The files that `infer` is given, and the model's inputs that they become.
#pragma once

#include "client/cli/options.h"
#include "client/cli/photo.h"

struct inputs {
    struct file *files;
    size_t file_count;
    struct arrays arrays;
    struct image photo; // the first one
};

bool inputs_read(const struct options *options, struct inputs *inputs);
// Gives the graph the open sizes of the .npy files, and says whether there were any. A file that
// does not fit is left for inputs_convert to report.
bool inputs_set_shapes(const struct options *options, const struct inputs *inputs,
                       const armcld_model *model, armcld_graph *graph);
bool inputs_convert(const struct options *options, const armcld_model *model,
                    struct inputs *inputs);
void inputs_free(struct inputs *inputs);
