#include "daemon/base/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pool_block {
    struct pool_block *next;
    max_align_t data[];
};

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        __builtin_add_overflow(bytes, sizeof(struct pool_block), &bytes) ||
        (pool->cap && bytes > pool->cap - pool->used))
        return NULL;
    struct pool_block *block = calloc(1, bytes);
    if (!block)
        return NULL;
    block->next = pool->blocks;
    pool->blocks = block;
    pool->used += bytes;
    return block->data;
}

// An array's capacity is the next power of two.
void *pool_grow(struct pool *pool, void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    void *larger = pool_alloc(pool, count ? 2 * count : 1, size);
    return larger && count ? memcpy(larger, items, count * size) : larger;
}

void *pool_copy(struct pool *pool, const void *bytes, size_t size)
{
    void *copy = pool_alloc(pool, size, 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *pool_printf(struct pool *pool, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = pool_alloc(pool, size, 1);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void pool_free(struct pool *pool)
{
    while (pool->blocks) {
        struct pool_block *next = pool->blocks->next;
        free(pool->blocks);
        pool->blocks = next;
    }
    pool->used = 0;
}
