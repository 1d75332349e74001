// Objects by number. A zeroed map is empty. Clients choose some of the numbers, so it is a
// balanced tree and not a hash.
#pragma once

#include <search.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/base/util.h"

// Each object in a map starts with its uint64_t key.
struct id_map {
    void *root;
};

static inline int id_map_compare(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// False if memory ran out.
static inline bool id_map_add(struct id_map *map, void *object)
{
    return tsearch(object, &map->root, id_map_compare) != NULL;
}

static inline void *id_map_find(const struct id_map *map, uint64_t key)
{
    void **node = tfind(&key, &map->root, id_map_compare);
    return node ? *node : NULL;
}

static inline void id_map_remove(struct id_map *map, uint64_t key)
{
    tdelete(&key, &map->root, id_map_compare);
}

// Removes and returns one of the objects, or NULL.
static inline void *id_map_take_any(struct id_map *map)
{
    void *object = map->root ? *(void **)map->root : NULL;
    if (object)
        tdelete(object, &map->root, id_map_compare);
    return object;
}
