// Remembers which graphs take the worker down, by the hash of their bytes, so that releasing one
// and preparing it again does not wipe its record.
#pragma once

#include <stdint.h>

#include "daemon/base/status.h"

// Returns the graph's faults in a row.
unsigned quarantine_add_fault(uint64_t hash);
// The graph has run, so it may only have been a bystander.
void quarantine_acquit(uint64_t hash);
bool quarantine_check(uint64_t hash, struct status *status);
void quarantine_clear(void);
