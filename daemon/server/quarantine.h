// Remembers which graphs take the worker down, by the hash of their bytes, so that releasing one
// and preparing it again does not wipe its record. A user who does it with one graph after another
// is remembered too.
#pragma once

#include <stdint.h>

#include "daemon/base/status.h"

// Returns the graph's faults in a row. `uid` may be NO_UID.
unsigned quarantine_add_fault(uint64_t hash, uint32_t uid);
// For a fault that is surely the user's, though it is not known of which graph. `uid` may be
// NO_UID.
void quarantine_add_user_fault(uint32_t uid);
// The graph has run, so it may only have been a bystander.
void quarantine_acquit(uint64_t hash);
bool quarantine_check(uint64_t hash, struct status *status);
// Whether the user may load graphs that the daemon lacks, and run any.
bool quarantine_check_loads(uint64_t uid, struct status *status);
bool quarantine_check_runs(uint64_t uid, struct status *status);
void quarantine_clear(void);
