// Checksummed entries on disk, within a size bound. Damage or a folder that cannot be written costs
// only a rebuild. Any thread, and any number of daemons, may use one folder.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cache_key {
    unsigned char bytes[16];
};

struct cache {
    char *folder; // NULL if nothing is kept on disk
    uint64_t max_bytes;
    atomic_bool writable;
    _Atomic uint64_t entries, bytes;
};

void cache_open(struct cache *cache, const char *directory, uint64_t max_bytes);

// Of the strings given.
#define CACHE_KEY(...) cache_key_of((const char *const[]){__VA_ARGS__, NULL})
struct cache_key cache_key_of(const char *const *parts);

// The verified bytes, which the caller frees, or NULL.
void *cache_load(struct cache *cache, struct cache_key key, size_t *size);
void cache_remove(struct cache *cache, struct cache_key key);
// Whether the entry was written.
bool cache_store(struct cache *cache, struct cache_key key, const void *data, size_t size);
