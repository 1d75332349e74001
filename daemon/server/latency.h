// Percentiles of a client's recent latencies, to about 3%, in fixed memory.
#pragma once

#include <stdint.h>

enum { LATENCY_STEPS = 16, LATENCY_BUCKETS = 29 * LATENCY_STEPS };

struct latency {
    uint16_t counts[LATENCY_BUCKETS];
    unsigned total;
};

void latency_add(struct latency *latency, uint64_t microseconds);
// 0 if nothing has been added.
uint64_t latency_percentile(const struct latency *latency, unsigned percent);
