#include "daemon/server/quarantine.h"

#include <inttypes.h>

#include "daemon/server/config.h"
#include "proto/worker_board.h"

enum { MAX_RECORDS = 256 };
// A graph that crashes the driver with some inputs has good runs in between. Its faults are
// forgotten only after this many, and it is allowed this many times more of them.
enum { RUNS_TO_FORGET = 16, SCATTERED_FACTOR = 4 };

static struct record {
    uint64_t hash;
    uint64_t last_fault_ms;
    unsigned faults, faults_in_a_row, runs_since;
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

static bool is_quarantined(const struct record *record)
{
    return record->faults_in_a_row >= config.limits[LIMIT_QUARANTINE_FAULTS] ||
           record->faults / SCATTERED_FACTOR >= config.limits[LIMIT_QUARANTINE_FAULTS];
}

unsigned quarantine_add_fault(uint64_t hash)
{
    struct record *record = find(hash) ?: add(hash);
    const bool was_quarantined = is_quarantined(record);
    record->last_fault_ms = monotonic_ns() / 1000000;
    record->runs_since = 0;
    record->faults++;
    record->faults_in_a_row++;
    if (!was_quarantined && is_quarantined(record))
        log_warning("graph %016" PRIx64 " is quarantined: the worker failed with it %u times", hash,
                    record->faults);
    return record->faults_in_a_row;
}

void quarantine_acquit(uint64_t hash)
{
    struct record *record = find(hash);
    if (!record)
        return;
    record->faults_in_a_row = 0;
    if (++record->runs_since == RUNS_TO_FORGET)
        *record = records[--record_count];
}

bool quarantine_check(uint64_t hash, struct status *status)
{
    const struct record *record = find(hash);
    return !record || !is_quarantined(record) ||
           status_fail(status, STATUS_QUARANTINED,
                       "graph %016" PRIx64 " is quarantined for another %" PRIu64
                       " s, or until a reload: the driver crashed or hung with it %u times "
                       "(quarantine_faults)",
                       hash, (config.limits[LIMIT_QUARANTINE_MS] - age_ms(record) + 999) / 1000,
                       record->faults);
}

void quarantine_clear(void)
{
    record_count = 0;
}
