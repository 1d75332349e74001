#include "client/delegate/connection.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { CONNECT_TIMEOUT_MS = 30000, DEFAULT_TIMEOUT_MS = 120000 };

void connection_init(struct connection *connection)
{
    *connection = (struct connection){.timeout_ms = DEFAULT_TIMEOUT_MS, .owner = getpid()};
    pthread_mutex_init(&connection->lock, NULL);
}

static void connection_close(struct connection *connection)
{
    armcld_disconnect(connection->client);
    connection->client = NULL;
    connection->generation++;
}

void connection_clear(struct connection *connection)
{
    connection_lock(connection);
    connection_close(connection);
    connection_unlock(connection);
    pthread_mutex_destroy(&connection->lock);
    free(connection->socket);
}

static void leave_parent(struct connection *connection)
{
    if (pthread_mutex_trylock(&connection->lock) == 0) {
        pthread_mutex_unlock(&connection->lock);
    } else {
        // The lock's holder is not in this process, and may have left anything half changed.
        pthread_mutex_init(&connection->lock, NULL);
        connection->client = NULL;
        connection->first_intact = connection->generation + 1;
    }
    connection_close(connection);
}

void connection_lock(struct connection *connection)
{
    const pid_t self = getpid(), arriving = -self;
    for (pid_t owner; (owner = connection->owner) != self;) {
        if (owner != arriving &&
            atomic_compare_exchange_strong(&connection->owner, &owner, arriving)) {
            leave_parent(connection);
            connection->owner = self;
        } else {
            sched_yield();
        }
    }
    pthread_mutex_lock(&connection->lock);
}

void connection_unlock(struct connection *connection)
{
    pthread_mutex_unlock(&connection->lock);
}

armcld_error connection_open(struct connection *connection)
{
    if (connection->client)
        return ARMCLD_OK;
    const int timeout_ms = connection->timeout_ms;
    const bool is_brief = timeout_ms != ARMCLD_FOREVER && timeout_ms < CONNECT_TIMEOUT_MS;
    armcld_error error =
        armcld_connect_with(connection->socket, connection->priority,
                            is_brief ? timeout_ms : CONNECT_TIMEOUT_MS, &connection->client);
    if (!error)
        armcld_set_timeout(connection->client, timeout_ms);
    return error;
}

static armcld_error attempt_once(struct connection *connection, armcld_error (*step)(void *data),
                                 void *data)
{
    armcld_error error = connection_open(connection);
    if (!error)
        error = step(data);
    // After a timeout the daemon could still write a late result where the next one belongs.
    if (is_disconnection(error) || error == ARMCLD_ERROR_TIMEOUT)
        connection_close(connection);
    return error;
}

armcld_error connection_attempt(struct connection *connection, armcld_error (*step)(void *data),
                                void *data)
{
    armcld_error error = attempt_once(connection, step, data);
    if (is_disconnection(error) || error == ARMCLD_ERROR_DEVICE_LOST)
        error = attempt_once(connection, step, data);
    return error;
}
