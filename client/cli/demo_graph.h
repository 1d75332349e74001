// The demo's detector. Nothing in it is trained: it looks for patches whose colour stands out.
#pragma once

#include "client/cli/image.h"

// The picture's size, in cells of 8 pixels, with a margin that the blur takes off.
enum { DEMO_LONG_CELLS = 40, DEMO_CELL = 8, DEMO_MARGIN = 7 };

// Its input is the picture. Its outputs are scores [R] and boxes [R,4] in pixels, both quantized.
armcld_graph *demo_graph_new(const struct image *picture);
