// The device, the cache and the variants, as the status shows them.
#pragma once

#include <stdint.h>

// From any thread. The id is 0 unless it answers a self-test.
void send_report(uint64_t id);
