// What the worker tells the server, from any thread.
#pragma once

#include "daemon/base/status.h"
#include "proto/fields.h"
#include "proto/worker.pb-c.h"

void send_event(uint64_t id, Armcld__Worker__Event *event);
#define SEND_EVENT(id, KIND, field, message)                                                       \
    do {                                                                                           \
        Armcld__Worker__Event event_ = ARMCLD__WORKER__EVENT__INIT;                                \
        event_.kind_case = ARMCLD__WORKER__EVENT__KIND_##KIND;                                     \
        event_.field = (message);                                                                  \
        send_event(id, &event_);                                                                   \
    } while (0)
void send_error(uint64_t id, const struct status *status);
void send_logs_to_server(void);
