// A model's outputs as real values, and what the reports on them share.
#pragma once

#include "client/cli/array.h"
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

struct output {
    struct array array;
    double scale, zero_point;
};

struct output output_at(const struct findings *findings, size_t index);
double output_value(const struct output *output, size_t index);
bool holds_class_numbers(const struct output *output);
bool model_has(const armcld_model *model, const char *op);

struct ranked {
    size_t index;
    double score;
};

// For qsort(): highest first, NaN last, and ties by index.
int compare_ranked(const void *first, const void *second);
