// A lone operator may leave its outputs to the daemon.
#pragma once

#include "daemon/import/message/decode.h"

// If the graph is one node and names no outputs at all, adds them to the message. Each takes the
// one type that its port allows, or else the encoding of an input. False if out of memory.
bool graph_imply_outputs(struct pool *pool, Armcld__V1__Graph *graph);
