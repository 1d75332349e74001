#include "daemon/server/blob.h"

#include <stdlib.h>

struct blob *blob_new(size_t size)
{
    static uint64_t last_id;
    struct blob *blob = malloc(sizeof(*blob) + size);
    if (blob)
        *blob = (struct blob){.holds = 1, .id = ++last_id, .size = size};
    return blob;
}

struct blob *blob_hold(struct blob *blob)
{
    if (blob)
        blob->holds++;
    return blob;
}

void blob_drop(struct blob **blob)
{
    if (*blob && --(*blob)->holds == 0)
        free(*blob);
    *blob = NULL;
}
