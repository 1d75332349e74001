// An entry has a byte for each node: its variant's position in the registry, or NO_VARIANT. The
// last byte is `separate_layers`.
#include "daemon/device/tuning_cache.h"

#include <string.h>

#include "daemon/base/util.h"

enum { NO_VARIANT = 0xff };

static struct cache_key key_of(const struct preparation *preparation)
{
    const char *parts[MAX_VARIANTS + 6] = {
        "tuning", PACKAGE_VERSION, preparation->programs->device->identity, preparation->digest,
        preparation->options.fuse ? "fused" : "unfused"};
    for (size_t i = 0; i < MAX_VARIANTS && op_variant_at(i); i++)
        parts[5 + i] = op_variant_at(i)->name;
    return cache_key_of(parts);
}

void tuning_cache_apply(struct preparation *preparation)
{
    size_t count = preparation->graph->node_count, size;
    AUTO_FREE uint8_t *bytes = cache_load(preparation->programs->cache, key_of(preparation), &size);
    if (!bytes || size != count + 1)
        return;
    const struct variant **variants =
        pool_alloc(&preparation->graph->pool, count, sizeof(struct variant *));
    if (!variants)
        return;
    for (size_t node = 0; node < count; node++)
        variants[node] = op_variant_at(bytes[node]);
    preparation->options.tuning = (struct tuning){variants, bytes[count]};
}

static uint8_t position_of(const struct variant *variant)
{
    for (size_t i = 0; i < MAX_VARIANTS && op_variant_at(i); i++)
        if (op_variant_at(i) == variant)
            return (uint8_t)i;
    return NO_VARIANT;
}

bool tuning_cache_store(const struct preparation *preparation, struct tuning tuning,
                        struct status *status)
{
    struct cache *cache = preparation->programs->cache;
    if (!tuning.variants) {
        cache_remove(cache, key_of(preparation));
        return true;
    }
    size_t count = preparation->graph->node_count;
    AUTO_FREE uint8_t *bytes = malloc(count + 1);
    if (!bytes)
        return status_fail(status, STATUS_OUT_OF_MEMORY, "out of memory");
    for (size_t node = 0; node < count; node++)
        bytes[node] = position_of(tuning.variants[node]);
    bytes[count] = tuning.separate_layers;
    return cache_store(cache, key_of(preparation), bytes, count + 1) ||
           status_fail(status, STATUS_PERMISSION,
                       "the tuning cannot be kept: the cache folder is full or not writable");
}
