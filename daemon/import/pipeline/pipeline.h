// Joins a frame, a model and perhaps a classifier into one ordinary graph:
//
//   frame ─▶ convert_frame ─▶ detector ─▶ decode, NMS ─▶ select_objects ─▶ boxes, scores, classes
//     └────▶ convert_frame, for the chosen boxes ─▶ classifier ─▶ classified, kind_scores, kinds
#pragma once

#include "daemon/import/options.h"
#include "daemon/import/pipeline/detector.h"

struct model_bytes {
    const uint8_t *bytes;
    size_t size;
};

// What was made of the files, which must outlive it.
struct imported {
    struct graph *graph; // with no pipeline, it is the model
    struct graph *model, *classifier;
    struct metadata metadata, classifier_metadata;
    Armcld__V1__Detector detector; // AUTO for a model that is none
    int64_t class_count;           // of a detector; 0 if it is not known
    struct pool pool;
};

// `pipeline` may be NULL, and the classifier's bytes too. Free the result after a failure as well.
bool pipeline_import(struct model_bytes model, struct model_bytes classifier,
                     const struct import_options *options, const Armcld__V1__Pipeline *pipeline,
                     const struct graph_limits *limits, struct imported *imported,
                     struct status *status);
void imported_free(struct imported *imported);
