#include "daemon/worker/memory/ledger.h"

#include <inttypes.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t settled = PTHREAD_COND_INITIALIZER;
static uint64_t held, expected;

static bool take(const struct device *device, uint64_t bytes)
{
    const bool fits = bytes <= device->memory_bytes - held;
    held += fits ? bytes : 0;
    return fits;
}

bool ledger_take(const struct device *device, uint64_t bytes, struct status *status)
{
    pthread_mutex_lock(&lock);
    bool taken;
    while (!(taken = take(device, bytes)) && bytes <= device->memory_bytes - held + expected)
        pthread_cond_wait(&settled, &lock);
    const uint64_t left = device->memory_bytes - held;
    pthread_mutex_unlock(&lock);
    return taken || status_fail(status, STATUS_OUT_OF_MEMORY,
                                "the graph needs %" PRIu64 " bytes, and other graphs leave %" PRIu64
                                " of the device's %" PRIu64,
                                bytes, left, device->memory_bytes);
}

bool ledger_take_if_free(const struct device *device, uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    const bool taken = take(device, bytes);
    pthread_mutex_unlock(&lock);
    return taken;
}

void ledger_return(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    held -= bytes;
    pthread_mutex_unlock(&lock);
}

void ledger_expect_return(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    expected += bytes;
    pthread_mutex_unlock(&lock);
}

void ledger_stop_expecting(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    expected -= bytes;
    pthread_cond_broadcast(&settled);
    pthread_mutex_unlock(&lock);
}
