// A delegate's connection, which its interpreters share and which is made anew when it is lost.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "armcld.h"

struct connection {
    char *socket;
    armcld_priority priority;
    armcld_precision precision; // of what is prepared through it
    int timeout_ms;

    _Atomic pid_t owner;
    pthread_mutex_t lock;  // guards the rest, and all that is made from the client
    armcld_client *client; // NULL while there is none
    unsigned generation;   // what was made in an earlier one is void
    unsigned first_intact; // and what was made before this one must not even be freed
};

// Whether the daemon has gone, so that connecting again may help.
static inline bool is_disconnection(armcld_error error)
{
    return error == ARMCLD_ERROR_CONNECTION || error == ARMCLD_ERROR_SHUTTING_DOWN;
}

void connection_init(struct connection *connection);
void connection_clear(struct connection *connection);

// In a forked child, the first of these lets go of the parent's client.
void connection_lock(struct connection *connection);
void connection_unlock(struct connection *connection);

// Connects if there is no client. Once the delegate is shared, this and the next need the lock.
armcld_error connection_open(struct connection *connection);
// Runs `step` with a client, and once more if the daemon or its device was lost.
armcld_error connection_attempt(struct connection *connection, armcld_error (*step)(void *data),
                                void *data);
