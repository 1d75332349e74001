#include "daemon/server/quarantine.h"

#include <inttypes.h>

#include "daemon/base/util.h"
#include "daemon/server/config.h"
#include "proto/worker_board.h"

enum { MAX_RECORDS = 256 };
// A graph that crashes the driver with some inputs has good runs in between. Its faults are
// forgotten only after this many, and it is allowed this many times more of them.
enum { RUNS_TO_FORGET = 16, SCATTERED_FACTOR = 4 };
// A user is allowed this many times a graph's faults before all runs are refused.
enum { USER_FACTOR = 8 };

static struct record {
    uint64_t hash; // or a uid: a graph's keyed hash is all but never so small
    uint64_t last_fault_ms;
    unsigned faults, faults_in_a_row, runs_since;
    unsigned graphs; // of a user: how many different ones have failed
} records[MAX_RECORDS];
static size_t record_count;

static uint64_t age_ms(const struct record *record)
{
    return monotonic_ns() / 1000000 - record->last_fault_ms;
}

static uint64_t seconds_left(const struct record *record)
{
    return (config.limits[LIMIT_QUARANTINE_MS] - age_ms(record) + 999) / 1000;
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

static void add_user_fault(uint32_t uid, bool is_new_graph)
{
    if (uid == NO_UID)
        return;
    struct record *record = find(uid) ?: add(uid);
    // Faults far apart are a driver's own, and are forgotten one by one.
    const unsigned forgiven =
        record->faults ? (unsigned)(age_ms(record) * 10 / config.limits[LIMIT_QUARANTINE_MS]) : 0;
    record->faults = (unsigned)max64((int64_t)record->faults - forgiven, 0) + 1;
    record->graphs = (unsigned)max64((int64_t)record->graphs - forgiven, 0) + is_new_graph;
    record->last_fault_ms = monotonic_ns() / 1000000;
    if (is_new_graph && record->graphs == max64((int64_t)config.limits[LIMIT_QUARANTINE_FAULTS], 2))
        log_warning("uid %" PRIu32
                    " may load no new graph: the worker failed with %u of its graphs",
                    uid, record->graphs);
}

void quarantine_add_user_fault(uint32_t uid)
{
    add_user_fault(uid, false);
}

unsigned quarantine_add_fault(uint64_t hash, uint32_t uid)
{
    add_user_fault(uid, !find(hash));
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
                       hash, seconds_left(record), record->faults);
}

static bool refuse_user(const struct record *record, const char *action, struct status *status)
{
    return status_fail(status, STATUS_QUARANTINED,
                       "uid %" PRIu64 " may not %s for another %" PRIu64
                       " s, or until a reload: the driver crashed or hung %u times with its graphs "
                       "(quarantine_faults)",
                       record->hash, action, seconds_left(record), record->faults);
}

bool quarantine_check_loads(uint64_t uid, struct status *status)
{
    const struct record *record = find(uid);
    return !record || record->graphs < max64((int64_t)config.limits[LIMIT_QUARANTINE_FAULTS], 2) ||
           refuse_user(record, "load new graphs", status);
}

bool quarantine_check_runs(uint64_t uid, struct status *status)
{
    const struct record *record = find(uid);
    return !record || record->faults / USER_FACTOR < config.limits[LIMIT_QUARANTINE_FAULTS] ||
           refuse_user(record, "run anything", status);
}

void quarantine_clear(void)
{
    record_count = 0;
}
