// A TensorFlow Lite external delegate that runs its nodes in the daemon.
#pragma once

#include "client/delegate/connection.h"
#include "client/delegate/tflite_abi.h"

struct delegate {
    struct tfl_delegate base;
    struct connection connection;
    bool verbose;
};

// Replaces the nodes that the daemon can run with partitions.
tfl_status claim_nodes(struct tfl_context *context, struct tfl_delegate *base);

// The kernel that stands for a connected set of claimed nodes.
extern const struct tfl_registration partition_kernel;
