#include "daemon/server/spool.h"

#include "daemon/base/util.h"

enum {
    LEAST_BYTES = 64 << 10,
    // A connection keeps the one that it used last, and within these bounds some more.
    MAX_IDLE_COUNT = 8,
    MAX_IDLE_BYTES = 64 << 20,
    SWEEP_MS = 2000,
};

static uv_timer_t sweeper;

static void spool_free(struct spool *spool)
{
    LIST_REMOVE(spool, link);
    region_clear(&spool->region);
    free(spool);
}

static void free_idle(struct connection *connection, const struct spool *kept, unsigned max_count)
{
    uint64_t count = 0, bytes = 0;
    for (struct spool *spool = LIST_FIRST(&connection->spools), *next; spool; spool = next) {
        next = LIST_NEXT(spool, link);
        if (spool->runs > 0)
            continue;
        count++;
        bytes += spool->region.size;
        if (spool != kept && (count > max_count || bytes > MAX_IDLE_BYTES))
            spool_free(spool);
    }
}

static void sweep(uv_timer_t *timer)
{
    bool any_left = false;
    const struct connection *connection;
    TAILQ_FOREACH (connection, &connections, link) {
        for (struct spool *spool = LIST_FIRST(&connection->spools), *next; spool; spool = next) {
            next = LIST_NEXT(spool, link);
            if (spool->runs > 0 || spool->region.size <= LEAST_BYTES)
                continue;
            if (spool->is_stale)
                spool_free(spool);
            else
                any_left = spool->is_stale = true;
        }
    }
    if (!any_left)
        uv_timer_stop(timer);
}

void spools_start(void)
{
    uv_timer_init(uv_default_loop(), &sweeper);
}

static struct spool *spool_new(struct connection *connection, uint64_t size, struct status *status)
{
    const uint64_t rounded = (uint64_t)round_up((int64_t)size, LEAST_BYTES);
    if (rounded > user_room(connection->user, LIMIT_REGION_BYTES))
        free_idle(connection, NULL, 0);
    struct spool *spool = calloc(1, sizeof(*spool));
    if (!spool) {
        status_set(status, STATUS_OUT_OF_MEMORY, "out of memory");
        return NULL;
    }
    if (!region_create(&spool->region, connection, rounded, status)) {
        free(spool);
        return NULL;
    }
    LIST_INSERT_HEAD(&connection->spools, spool, link);
    return spool;
}

struct spool *spool_take(struct connection *connection, uint64_t size, uint64_t *offset,
                         struct status *status)
{
    struct spool *spool = LIST_FIRST(&connection->spools);
    while (spool && spool->region.size - spool->used < size)
        spool = LIST_NEXT(spool, link);
    if (!spool)
        spool = spool_new(connection, size, status);
    if (!spool)
        return NULL;
    *offset = spool->used;
    spool->used += size;
    spool->runs++;
    spool->is_stale = false;
    return spool;
}

void spool_return(struct connection *connection, struct spool *spool)
{
    if (--spool->runs > 0)
        return;
    spool->used = 0;
    LIST_REMOVE(spool, link);
    LIST_INSERT_HEAD(&connection->spools, spool, link);
    free_idle(connection, spool, MAX_IDLE_COUNT);
    if (spool->region.size > LEAST_BYTES && !uv_is_active((uv_handle_t *)&sweeper))
        uv_timer_start(&sweeper, sweep, SWEEP_MS, SWEEP_MS);
}

void spools_free(struct connection *connection)
{
    free_idle(connection, NULL, 0);
}
