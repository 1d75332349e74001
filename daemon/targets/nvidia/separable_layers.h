// The layers of a chain of separable blocks: which its kernel takes, and how their constants are
// packed.
#pragma once

#include "daemon/ops/linear/separable.h"
#include "kernels/abi/separable.h"

enum { CHAIN_GROUP_SIZE = 512, CHAIN_LOCAL_BYTES = 32768 };

// Whether one program can run all the layers, and each block is small enough to gain by it.
bool chain_layers_fit(const struct separable_chain *chain, const struct plan *plan);

// Packs them into `constants`, and fills in the layers and the geometry of each block.
program_id chain_layers_pack(const struct separable_chain *chain, struct chain_block *blocks,
                             buffer_id constants, struct plan *plan);
