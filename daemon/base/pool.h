// Allocations that are freed together, up to a cap. A zeroed pool is empty and has no cap.
#pragma once

#include <stddef.h>

struct pool {
    struct pool_block *blocks;
    size_t used;
    size_t cap;
};

// Zeroed memory for `count` items, or NULL past the cap or out of memory.
void *pool_alloc(struct pool *pool, size_t count, size_t size);
// An array with room for one more item, which is `items` if that has the room. Only for arrays that
// have always grown this way, from NULL.
void *pool_grow(struct pool *pool, void *items, size_t count, size_t size);
void *pool_copy(struct pool *pool, const void *bytes, size_t size);
char *pool_printf(struct pool *pool, const char *format, ...)
    __attribute__((format(printf, 2, 3), nonnull(2)));
void pool_free(struct pool *pool);
