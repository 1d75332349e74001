// Turns source into a program and its binary. With a driver whose compiler would stall the runs,
// the work is done by helper processes, which also lets several builds go on at once.
#pragma once

#include "daemon/worker/driver/device.h"

// A helper is started as `armcld --worker --compiler DEVICE_INDEX`.
#define COMPILER_ARGUMENT "--compiler"
int compiler_main(const char *selector);

struct binary {
    unsigned char *bytes; // the caller frees them; NULL if the driver gave none
    size_t size;
};

// How many builds are worth running at once. Further callers wait.
unsigned compiler_capacity(void);

// NULL on failure, with the build log in the status.
cl_program compiler_build(const struct device *device, const char *source, const char *options,
                          struct binary *binary, struct status *status);
cl_program compiler_load(const struct device *device, struct binary binary, const char *options,
                         struct status *status);

// Ends the helpers that are idle. Each holds a whole compiler in memory.
void compiler_retire_helpers(void);

// From now on this process builds or loads one program at a time. Call it before any thread does.
void compiler_distrust_threads(void);
