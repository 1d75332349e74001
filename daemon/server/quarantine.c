#include "daemon/server/quarantine.h"

#include <inttypes.h>

#include "daemon/server/config.h"
#include "proto/worker_board.h"

enum { MAX_RECORDS = 256 };

static struct record {
    uint64_t hash;
    uint64_t last_fault_ms;
    unsigned faults;
} records[MAX_RECORDS];
static size_t record_count;

static uint64_t age_ms(const struct record *record)
{
    return monotonic_ns() / 1000000 - record->last_fault_ms;
}

// A record that has expired is dropped here.
static struct record *find(uint64_t hash)
{
    for (size_t i = 0; i < record_count; i++) {
        if (records[i].hash != hash)
            continue;
        if (age_ms(&records[i]) < config.limits[LIMIT_QUARANTINE_MS])
            return &records[i];
        records[i] = records[--record_count];
        break;
    }
    return NULL;
}

static struct record *add(uint64_t hash)
{
    struct record *record = &records[0];
    if (record_count < MAX_RECORDS) {
        record = &records[record_count++];
    } else {
        for (size_t i = 1; i < MAX_RECORDS; i++)
            if (records[i].last_fault_ms < record->last_fault_ms)
                record = &records[i];
    }
    *record = (struct record){.hash = hash};
    return record;
}

unsigned quarantine_add_fault(uint64_t hash)
{
    struct record *record = find(hash) ?: add(hash);
    record->last_fault_ms = monotonic_ns() / 1000000;
    if (++record->faults == config.limits[LIMIT_QUARANTINE_FAULTS])
        log_warning("graph %016" PRIx64 " is quarantined: the worker failed with it %u times in a "
                    "row",
                    hash, record->faults);
    return record->faults;
}

void quarantine_acquit(uint64_t hash)
{
    struct record *record = find(hash);
    if (record)
        *record = records[--record_count];
}

bool quarantine_check(uint64_t hash, struct status *status)
{
    const struct record *record = find(hash);
    return !record || record->faults < config.limits[LIMIT_QUARANTINE_FAULTS] ||
           status_fail(status, STATUS_QUARANTINED,
                       "graph %016" PRIx64 " is quarantined for another %" PRIu64
                       " s, or until a reload: the driver crashed or hung with it %u times in a "
                       "row (quarantine_faults)",
                       hash, (config.limits[LIMIT_QUARANTINE_MS] - age_ms(record) + 999) / 1000,
                       record->faults);
}

void quarantine_clear(void)
{
    record_count = 0;
}
