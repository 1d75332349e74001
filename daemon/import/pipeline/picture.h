// A model's input, seen as pictures.
#pragma once

#include "daemon/graph/graph.h"
#include "proto/armcld.pb-c.h"

struct picture {
    int64_t batch, height, width, channels;
    Armcld__V1__Layout layout;
};

// False unless it has one channel or three, first or last, and perhaps a batch.
bool picture_of(const struct tensor *input, struct picture *picture);
