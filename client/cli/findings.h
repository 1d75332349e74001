// What a model's outputs mean: the top classes, the objects or the segments.
#pragma once

#include "client/cli/image.h"
#include "client/cli/labels.h"
#include "client/cli/options.h"

struct findings {
    const struct options *options;
    const armcld_model *model;
    const armcld_run *run;
    struct labels *labels;
    struct image *photo; // without pixels if no input was one
};

// Prints them, and writes what --draw and --mask ask for.
bool findings_report(const struct findings *findings);
