// Takes in clients: reads their frames, starts the requests in them, and closes their sockets.
#pragma once

#include "daemon/server/connection.h"

// Takes the socket. Past a quota it answers with an error and closes it.
void intake_accept(struct supervisor *supervisor, int fd);

// From now on, new requests are refused.
void intake_drain(void);
