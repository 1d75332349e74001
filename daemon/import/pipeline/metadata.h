// What a model file says of itself: the names of its classes, and how it wants its pixels.
#pragma once

#include <stdint.h>

#include "daemon/base/pool.h"
#include "daemon/base/status.h"

enum { MAX_METADATA_BYTES = 1 << 20, MAX_EMBEDDED_LABELS = 1 << 16, MAX_NORMALISED_CHANNELS = 3 };

struct metadata {
    char **labels; // by class
    size_t label_count;
    float mean[MAX_NORMALISED_CHANNELS], std[MAX_NORMALISED_CHANNELS];
    size_t mean_count, std_count;
    bool is_ultralytics;
};
