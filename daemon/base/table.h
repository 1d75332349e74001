// Objects by number. A zeroed table is empty. Clients choose some of the numbers, so it is a
// balanced tree and not a hash.
#pragma once

#include <search.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// Each object in a table starts with its uint64_t key.
struct table {
    void *root;
};

static inline int table_compare(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// False if memory ran out.
static inline bool table_add(struct table *table, void *object)
{
    return tsearch(object, &table->root, table_compare) != NULL;
}

static inline void *table_find(const struct table *table, uint64_t key)
{
    void **node = tfind(&key, &table->root, table_compare);
    return node ? *node : NULL;
}

static inline void table_remove(struct table *table, uint64_t key)
{
    tdelete(&key, &table->root, table_compare);
}

// Removes and returns one of the objects, or NULL.
static inline void *table_take_any(struct table *table)
{
    void *object = table->root ? *(void **)table->root : NULL;
    if (object)
        tdelete(object, &table->root, table_compare);
    return object;
}
