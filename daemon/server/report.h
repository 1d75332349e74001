// Status and self-test requests. A status asks the worker for fresh figures, but makes do with the
// last ones if it does not answer soon.
#pragma once

#include "daemon/server/connection.h"

struct limit_list {
    Armcld__V1__Limit entries[LIMIT_COUNT];
    Armcld__V1__Limit *pointers[LIMIT_COUNT];
};

// LIMIT_COUNT messages, in `list`.
Armcld__V1__Limit **report_limits(struct limit_list *list);

void reports_start(void);
// On failure the caller replies.
bool report_begin(struct connection *connection, uint64_t id, bool self_test,
                  struct status *status);
// After a worker has reported, or has failed to start.
void reports_follow_worker(void);
