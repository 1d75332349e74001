// A separable chain that a pass puts together, and makes a node of if the device wants it.
#pragma once

#include "daemon/ops/linear/separable.h"
#include "daemon/passes/pass.h"

// If a variant takes the chain, it replaces `kept`, whose name and place it gets, and `absorbed`
// goes. The blocks are copied. False on failure.
bool draft_offer(struct separable_chain draft, struct graph *graph, struct node *kept,
                 struct node *absorbed, struct plan *plan);
