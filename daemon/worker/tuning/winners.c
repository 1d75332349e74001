// One entry holds all picks, in order. That for a whole graph says that its layers stay separate.
#include "daemon/worker/tuning/winners.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "kernels/embedded.h"

static char sources_digest[17];

// The ids hold only for this very table.
static void digest_sources(void)
{
    uint64_t hash = 0;
    for (const struct embedded_kernel *kernel = embedded_kernels; kernel->path; kernel++)
        hash = XXH64(kernel->text, strlen(kernel->text), hash);
    for (variant_id id = 1; id < VARIANT_END; id++)
        hash = XXH64(variants[id]->name, strlen(variants[id]->name), hash + variants[id]->settings);
    snprintf(sources_digest, sizeof(sources_digest), "%016" PRIx64, hash);
}

static struct cache_key key_of(const struct preparation *preparation)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, digest_sources);
    return CACHE_KEY("tuning by layer", preparation->library->device->identity, sources_digest);
}

static uint64_t graph_signature(const struct graph *graph)
{
    uint64_t hash = 0;
    const struct node *node;
    TAILQ_FOREACH (node, &graph->nodes, link)
        hash = XXH64(&(uint64_t){layer_signature(node)}, sizeof(uint64_t), hash);
    return hash;
}

static struct tuning load(const struct preparation *preparation, struct pool *pool)
{
    size_t size = 0;
    AUTO_FREE void *bytes = cache_load(preparation->library->cache, key_of(preparation), &size);
    const struct pick *picks = bytes ? pool_copy(pool, bytes, size) : NULL;
    return (struct tuning){picks, picks ? size / sizeof(*picks) : 0, false};
}

void winners_apply(struct preparation *preparation)
{
    struct tuning *tuning = &preparation->options.tuning;
    *tuning = load(preparation, &preparation->graph->pool);
    tuning->separate_layers =
        tuning->count && tuning_find(tuning, graph_signature(preparation->graph));
}

bool winners_store(const struct preparation *preparation, const struct pick *rules,
                   size_t rule_count, struct tuning tuning, struct status *status)
{
    CLEANUP(pool_free) struct pool pool = {0};
    const struct tuning old = load(preparation, &pool);
    struct pick *picks = pool_alloc(&pool, old.count + tuning.count + 1, sizeof(*picks));
    if (!picks)
        return status_out_of_memory(status);
    const uint64_t whole = graph_signature(preparation->graph);
    size_t count = 0;
    for (size_t i = 0; i < old.count; i++) {
        bool is_replaced = old.picks[i].layer == whole || tuning_find(&tuning, old.picks[i].layer);
        for (size_t j = 0; j < rule_count && !is_replaced; j++)
            is_replaced = rules[j].layer == old.picks[i].layer;
        if (!is_replaced)
            picks[count++] = old.picks[i];
    }
    for (size_t i = 0; i < tuning.count; i++)
        picks[count++] = tuning.picks[i];
    if (tuning.separate_layers)
        picks[count++] = (struct pick){.layer = whole};
    qsort(picks, count, sizeof(*picks), picks_compare);
    struct cache *cache = preparation->library->cache;
    if (!count)
        cache_remove(cache, key_of(preparation));
    return !count || cache_store(cache, key_of(preparation), picks, count * sizeof(*picks)) ||
           status_fail(status, STATUS_PERMISSION,
                       "the tuning cannot be kept: the cache folder is full or not writable");
}
