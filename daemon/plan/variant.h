// A variant is one way to do one kind of job, with kernels of its own. Those that take the same
// kind of job are a family, and all give the same integers. Every dispatch belongs to a variant,
// which is the unit that a client forces, the tuner tries, and a wrong answer disables. The known
// answers of a variant are those of its family that it fits.
#pragma once

#include <string.h>

#include "daemon/plan/device_info.h"

struct plan;

struct variant {
    const char *name;  // "family.way", such as "gemm.dot_khr"
    unsigned features; // that it needs
    size_t group_size; // the least max_group_size that it needs

    // Whether it can do the job, and whether it is then worth its rank. NULL means always. The
    // planner takes the highest rank among those that pay, or else among those that fit.
    bool (*fits)(const void *job, const struct plan *plan);
    bool (*pays)(const void *job, const struct plan *plan);
    int rank;

    void (*lower)(const void *job, struct plan *plan);
    // How many other tiles and work-group sizes the tuner may try. The lowering finds the number of
    // one in the plan, and takes 0 as its own rule.
    uint32_t settings;
    // Such as its tile, where several variants share one lowering. That finds them in the plan.
    const void *parameters;
};

// A position in the table of all variants. 0 is none.
typedef uint32_t variant_id;

struct variant_table {
    const struct variant *const *records;
    variant_id end;
};

static inline bool variant_runs_on(const struct variant *variant, const struct device_info *device)
{
    return (device->features & variant->features) == variant->features &&
           device->max_group_size >= variant->group_size;
}

static inline bool variant_is_of(const struct variant *variant, const char *family)
{
    const size_t length = strlen(family);
    return !strncmp(variant->name, family, length) && variant->name[length] == '.';
}
