#include "daemon/server/user.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/base/id_map.h"

enum { LOADING_THREADS = 4, CLOSING_THREADS = 2, SYNCING_THREADS = 4 };

static struct id_map users;

struct user *user_get(uid_t uid)
{
    struct user *user = id_map_find(&users, uid);
    if (user)
        return user;
    user = calloc(1, sizeof(*user));
    if (!user)
        return NULL;
    user->uid = uid;
    crew_init(&user->loading, LOADING_THREADS);
    crew_init(&user->closing, CLOSING_THREADS);
    crew_init(&user->syncing, SYNCING_THREADS);
    if (id_map_add(&users, user))
        return user;
    free(user);
    return NULL;
}

uint64_t user_room(const struct user *user, enum limit quota)
{
    return config.limits[quota] > user->used[quota] ? config.limits[quota] - user->used[quota] : 0;
}

bool user_check(const struct user *user, enum limit quota, uint64_t amount, struct status *status)
{
    return amount <= user_room(user, quota) ||
           status_fail(status, STATUS_LIMIT,
                       "uid %" PRIu64 " holds %" PRIu64 " and asks for %" PRIu64
                       " more, past the limit %s = %" PRIu64,
                       user->uid, user->used[quota], amount, limit_name(quota),
                       config.limits[quota]);
}

bool charge_take(struct charge *charge, struct user *user, enum limit quota, uint64_t amount,
                 struct status *status)
{
    if (!user_check(user, quota, amount, status))
        return false;
    charge_set(charge, user, quota, amount);
    return true;
}

void charge_set(struct charge *charge, struct user *user, enum limit quota, uint64_t amount)
{
    charge_return(charge);
    *charge = (struct charge){&user->used[quota], amount};
    user->used[quota] += amount;
}

void charge_return(struct charge *charge)
{
    if (charge->used)
        *charge->used -= charge->amount;
    *charge = (struct charge){0};
}

struct disposal {
    struct job job;
    struct charge descriptor;
    void *mapping;
    size_t size;
    int fd;
};

static void disposal_work(struct job *job)
{
    const struct disposal *disposal = CONTAINER_OF(job, struct disposal, job);
    if (disposal->mapping)
        munmap(disposal->mapping, disposal->size);
    close(disposal->fd);
}

static void disposal_done(struct job *job)
{
    struct disposal *disposal = CONTAINER_OF(job, struct disposal, job);
    charge_return(&disposal->descriptor);
    free(disposal);
}

void user_unmap_and_close(struct user *user, void *mapping, size_t size, int fd)
{
    struct disposal wanted = {.job = {.work = disposal_work, .done = disposal_done},
                              .mapping = mapping,
                              .size = size,
                              .fd = fd};
    struct disposal *disposal = malloc(sizeof(*disposal));
    if (!disposal) {
        disposal_work(&wanted.job);
        return;
    }
    *disposal = wanted;
    charge_set(&disposal->descriptor, user, LIMIT_DESCRIPTORS, 1);
    crew_add(&user->closing, &disposal->job);
}

void user_close(struct user *user, int fd)
{
    user_unmap_and_close(user, NULL, 0, fd);
}
