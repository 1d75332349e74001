// A TensorFlow Lite external delegate that runs its nodes in the daemon.
#pragma once

#include <pthread.h>

#include "armcld.h"
#include "client/delegate/tflite_abi.h"

struct delegate {
    struct tfl_delegate base;
    char *socket;
    armcld_priority priority;
    bool verbose;

    // Several interpreters may share a delegate. This guards the client and all made from it.
    pthread_mutex_t lock;
    armcld_client *client;
    unsigned connections; // so far; a model from an earlier one is void
};

// Whether the daemon has gone, so that connecting again may help.
static inline bool is_disconnection(armcld_error error)
{
    return error == ARMCLD_ERROR_CONNECTION || error == ARMCLD_ERROR_SHUTTING_DOWN;
}

// Keeps the old connection if there is no new one.
armcld_error delegate_connect(struct delegate *delegate);

// The kernel that stands for a connected set of claimed nodes.
extern const struct tfl_registration partition_kernel;
