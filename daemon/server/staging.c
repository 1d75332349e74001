#include "daemon/server/staging.h"

#include "daemon/base/util.h"

enum {
    LEAST_BYTES = 64 << 10,
    // A connection keeps the one that it used last, and within these bounds some more.
    MAX_IDLE_COUNT = 8,
    MAX_IDLE_BYTES = 64 << 20,
};

static void staging_free(struct staging *staging)
{
    LIST_REMOVE(staging, link);
    region_clear(&staging->region);
    free(staging);
}

static void free_idle(struct connection *connection, const struct staging *kept, unsigned max_count)
{
    uint64_t count = 0, bytes = 0;
    for (struct staging *staging = LIST_FIRST(&connection->stagings), *next; staging;
         staging = next) {
        next = LIST_NEXT(staging, link);
        if (staging->runs > 0)
            continue;
        count++;
        bytes += staging->region.size;
        if (staging != kept && (count > max_count || bytes > MAX_IDLE_BYTES))
            staging_free(staging);
    }
}

static struct staging *staging_new(struct connection *connection, uint64_t size,
                                   struct status *status)
{
    const uint64_t rounded = (uint64_t)round_up((int64_t)size, LEAST_BYTES);
    if (rounded > user_room(connection->user, LIMIT_REGION_BYTES))
        free_idle(connection, NULL, 0);
    struct staging *staging = calloc(1, sizeof(*staging));
    if (!staging) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    if (!region_create(&staging->region, connection->user, rounded, status)) {
        free(staging);
        return NULL;
    }
    LIST_INSERT_HEAD(&connection->stagings, staging, link);
    return staging;
}

struct staging *staging_take(struct connection *connection, uint64_t size, uint64_t *offset,
                             struct status *status)
{
    struct staging *staging = LIST_FIRST(&connection->stagings);
    while (staging && staging->region.size - staging->used < size)
        staging = LIST_NEXT(staging, link);
    if (!staging)
        staging = staging_new(connection, size, status);
    if (!staging)
        return NULL;
    *offset = staging->used;
    staging->used += size;
    staging->runs++;
    return staging;
}

void staging_return(struct connection *connection, struct staging *staging)
{
    if (--staging->runs > 0)
        return;
    staging->used = 0;
    LIST_REMOVE(staging, link);
    LIST_INSERT_HEAD(&connection->stagings, staging, link);
    free_idle(connection, staging, MAX_IDLE_COUNT);
}

void stagings_free(struct connection *connection)
{
    free_idle(connection, NULL, 0);
}
