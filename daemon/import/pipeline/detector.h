// Tells the kind of a detector from its graph, and finds its results.
#pragma once

#include "daemon/import/pipeline/metadata.h"
#include "daemon/import/pipeline/picture.h"

#define DETECTOR(name) ARMCLD__V1__DETECTOR__DETECTOR_##name

struct detector {
    Armcld__V1__Detector kind;
    // Of a model that does its own NMS.
    struct tensor *boxes, *scores, *classes;
    int64_t class_count; // 0 if it is not known
    // Of YOLO.
    struct tensor *predictions;
    Armcld__V1__Detector decoding; // a YOLOX may have decoded its boxes, and then looks like v5
    bool anchors_last;
};

// `kind` may be AUTO. On failure the message says what the kind needs.
bool detector_find(const struct graph *model, const struct metadata *metadata,
                   Armcld__V1__Detector kind, struct detector *detector, struct status *status);
