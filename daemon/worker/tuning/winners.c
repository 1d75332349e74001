// An entry has a variant_id for each choice, and last one that is `separate_layers`.
#include "daemon/worker/tuning/winners.h"

#include <string.h>

// The ids hold only for this very table.
static struct cache_key key_of(const struct preparation *preparation)
{
    enum { LEADING = 4 };
    const char *parts[LEADING + VARIANT_END + 1] = {
        "tuning by choice", PACKAGE_VERSION, preparation->library->device->identity,
        preparation->digest, preparation->options.fuse ? "fused" : "unfused"};
    for (variant_id id = 1; id < VARIANT_END; id++)
        parts[LEADING + id] = variants[id]->name;
    return cache_key_of(parts);
}

static size_t choice_count(const struct preparation *preparation)
{
    return preparation->graph->node_ids * CHOICES_PER_NODE;
}

void winners_apply(struct preparation *preparation)
{
    size_t count = choice_count(preparation), size;
    AUTO_FREE void *bytes = cache_load(preparation->library->cache, key_of(preparation), &size);
    const variant_id *ids = bytes && size == (count + 1) * sizeof(variant_id)
                                ? pool_copy(&preparation->graph->pool, bytes, size)
                                : NULL;
    if (ids)
        preparation->options.tuning = (struct tuning){ids, ids[count]};
}

bool winners_store(const struct preparation *preparation, struct tuning tuning,
                   struct status *status)
{
    struct cache *cache = preparation->library->cache;
    if (!tuning.variants) {
        cache_remove(cache, key_of(preparation));
        return true;
    }
    const size_t count = choice_count(preparation);
    AUTO_FREE variant_id *ids = calloc(count + 1, sizeof(*ids));
    if (!ids)
        return status_out_of_memory(status);
    memcpy(ids, tuning.variants, count * sizeof(*ids));
    ids[count] = tuning.separate_layers;
    return cache_store(cache, key_of(preparation), ids, (count + 1) * sizeof(*ids)) ||
           status_fail(status, STATUS_PERMISSION,
                       "the tuning cannot be kept: the cache folder is full or not writable");
}
