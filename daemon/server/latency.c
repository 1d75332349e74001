#include "daemon/server/latency.h"

// At this total every count is halved, so that old runs fade.
enum { WINDOW = 4096 };

// Each power of two is cut into LATENCY_STEPS buckets.
void latency_add(struct latency *latency, uint64_t microseconds)
{
    uint64_t value = microseconds < UINT32_MAX ? microseconds : UINT32_MAX, shift = 0;
    for (; value / 2 >= LATENCY_STEPS; shift++)
        value /= 2;
    latency->counts[shift * LATENCY_STEPS + value]++;
    if (++latency->total < WINDOW)
        return;
    latency->total = 0;
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        latency->total += latency->counts[i] /= 2;
}

uint64_t latency_percentile(const struct latency *latency, unsigned percent)
{
    unsigned bucket = 0, seen = latency->counts[0];
    while (seen * 100 < latency->total * percent)
        seen += latency->counts[++bucket];
    const unsigned shift = bucket < LATENCY_STEPS ? 0 : bucket / LATENCY_STEPS - 1;
    return ((uint64_t)(bucket - shift * LATENCY_STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}
