// Quotas are kept for each uid. A resource embeds its charge, and its destructor returns it.
#pragma once

#include "daemon/server/config.h"
#include "daemon/server/job.h"

struct user {
    uint64_t uid;
    uint64_t used[QUOTA_COUNT];
    struct crew loading, closing, syncing;
};

// A zeroed charge holds nothing.
struct charge {
    uint64_t *used;
    uint64_t amount;
};

// Users last as long as the daemon. NULL if memory ran out.
struct user *user_get(uid_t uid);
uint64_t user_room(const struct user *user, enum limit quota);

// Fails, naming the quota, if the user has no room for `amount` more.
bool user_check(const struct user *user, enum limit quota, uint64_t amount, struct status *status);
bool charge_take(struct charge *charge, struct user *user, enum limit quota, uint64_t amount,
                 struct status *status);
// For what the user holds already and cannot be refused. Replaces the charge's amount.
void charge_set(struct charge *charge, struct user *user, enum limit quota, uint64_t amount);
void charge_return(struct charge *charge);

// Closing can block: on a lingering socket, on a socket that has one in its queue, or to free much
// memory. So these happen off the loop, and the descriptor is charged until then.
void user_close(struct user *user, int fd);
void user_unmap_and_close(struct user *user, void *mapping, size_t size, int fd);
