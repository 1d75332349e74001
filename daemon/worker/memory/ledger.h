// Counts the device memory that graphs hold. Drivers hand out more than there is and fail later,
// in somebody's run, so memory is entered here before it is allocated. For any thread.
#pragma once

#include "daemon/worker/driver/device.h"

// Waits for memory that is being freed, if that makes room.
bool ledger_take(const struct device *device, uint64_t bytes, struct status *status);
bool ledger_take_if_free(const struct device *device, uint64_t bytes);
void ledger_return(uint64_t bytes);

// Around the freeing of memory that its user has been told is free.
void ledger_expect_return(uint64_t bytes);
void ledger_stop_expecting(uint64_t bytes);
