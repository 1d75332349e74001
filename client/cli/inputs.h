// The files that `infer` is given, and the model's inputs that they become.
#pragma once

#include "client/cli/options.h"
#include "client/cli/photo.h"

struct inputs {
    struct file *files;
    size_t file_count;
    struct arrays arrays;
    struct image photo; // the first one
    const struct file *photo_file;
};

// Also decodes the first photo.
bool inputs_read(const struct options *options, struct inputs *inputs);
bool inputs_convert(const struct options *options, const armcld_model *model,
                    struct inputs *inputs);
void inputs_free(struct inputs *inputs);
