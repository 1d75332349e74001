// How the detection kernels read and write elements of any type.
#pragma once

#include "kernels/abi/storage.h"

struct encoding {
    int storage; // an enum storage
    int zero_point;
    float scale;
};
