// Turns source into a program and its binary. With a driver whose compiler would stall the runs,
// the work is done by helper processes, which also lets several builds go on at once.
#pragma once

#include <pthread.h>

#include "daemon/worker/driver/device.h"

// A helper is started as `armcld --worker --compiler DEVICE_INDEX`.
#define COMPILER_ARGUMENT "--compiler"
int compiler_main(const char *selector);

struct binary {
    unsigned char *bytes; // the caller frees them; NULL if the driver gave none
    size_t size;
};

// Whom a build is for. One that is cancelled begins no further program.
struct builder {
    uint32_t uid;
    const _Atomic bool *cancelled;
};

// Like pthread_cond_wait, but it returns now and then. False, with a status, once it is cancelled.
bool builder_wait(struct builder builder, pthread_cond_t *condition, pthread_mutex_t *mutex,
                  struct status *status);

// How many builds are worth running at once. Further callers wait, and the user with the
// fewest under way goes first.
unsigned compiler_capacity(void);

// NULL on failure, with the build log in the status.
cl_program compiler_build(const struct device *device, const char *source, const char *options,
                          struct builder builder, struct binary *binary, struct status *status);
cl_program compiler_load(const struct device *device, struct binary binary, const char *options,
                         struct status *status);

// Ends the helpers that are idle. Each holds a whole compiler in memory.
void compiler_retire_helpers(void);

// From now on this process builds or loads one program at a time. Call it before any thread does.
void compiler_distrust_threads(void);
