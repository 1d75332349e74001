// The arguments of the kernels that move whole slices, the elements of some innermost axes.
#pragma once

#include "kernels/abi/spare.h"
#include "kernels/abi/tensor.h"

struct slices {
    SPARE_MEMBER;
    int unit, width; // a slice has `width` units of `unit` bytes
    int items, run, runs_per_slice;
    int fill; // for a slice that has no source
};

// Each pick is `rank` indices, which name one of `choices` slices.
struct picks {
    SPARE_MEMBER;
    int storage;
    int rank, size[MAX_AXES];
    int choices;
    int count; // in a batch
    int outer; // how many blocks of `choices` slices share a batch's picks
};

// Pairs are [height, width]. Each place within a block has its own images, of `blocks` pixels.
struct regrouping {
    SPARE_MEMBER;
    int to_batch;
    int images;
    int space[2], block[2], blocks[2], before[2];
};

// The input is searched in `blocks` of `span` elements.
struct search {
    int rank, size[MAX_AXES];
    int count, blocks, span;
};
