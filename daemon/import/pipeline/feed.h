// Feeds a model from a frame, with the pixels as that model wants them.
#pragma once

#include "daemon/import/pipeline/detector.h"
#include "daemon/passes/compose.h"

// What the client asked for. The model decides the rest.
struct feed_options {
    const char *prefix; // of these options' names
    bool has_fit, has_colours;
    Armcld__V1__Fit fit;
    Armcld__V1__Colours colours;
    float *mean, *std;
    size_t mean_count, std_count;
};

// The geometry of the pipeline's frame.
Armcld__V1__FrameParams frame_params_of(const Armcld__V1__Pipeline *pipeline);

// Completes `params`, which must last, and returns what stands for the model's input. `kind` is
// AUTO for a model that is no detector, and `boxes` may be NULL.
struct tensor *feed_model(struct composer *composer, struct tensor *frame, struct tensor *boxes,
                          Armcld__V1__FrameParams *params, const struct tensor *input,
                          const struct metadata *metadata, Armcld__V1__Detector kind,
                          const struct feed_options *options);
