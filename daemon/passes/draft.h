// A separable chain that a pass puts together from parts, and makes a node of if the device wants
// it.
#pragma once

#include "daemon/ops/linear/separable.h"
#include "daemon/passes/pass.h"

// A zeroed draft is empty. If memory runs out, it says so when it is offered.
struct draft {
    struct pool pool;
    struct separable_block *blocks;
    struct tensor **inputs;
    size_t block_count, input_count;
    struct tensor *output, *second_output;
    bool failed;
};

// Starts with a block that has no layers yet.
void draft_begin(struct draft *draft, struct tensor *input, struct tensor *addend);
// Appends a separable node's blocks. Its own input and addend count only in an empty draft.
void draft_add_chain(struct draft *draft, const struct node *chain);
// Gives the last block one more layer.
void draft_add_layer(struct draft *draft, const struct node *convolution);

// If a variant takes the draft, it replaces `kept`, whose name and place it gets, and `absorbed`
// goes. Frees the draft. False on failure.
bool draft_offer(struct draft *draft, struct graph *graph, struct node *kept, struct node *absorbed,
                 struct plan *plan);
