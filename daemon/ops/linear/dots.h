// The dot products of kernels/primitives.h that are not one target's own.
#pragma once

#include "daemon/plan/device_info.h"

#define DOT_PLAIN                                                                                  \
    {                                                                                              \
        .option = ""                                                                               \
    }
#define DOT_ARM                                                                                    \
    {                                                                                              \
        .option = "-DDOT_ARM"                                                                      \
    }
#define DOT_ARM_ACCUMULATE                                                                         \
    {                                                                                              \
        .option = "-DDOT_ARM_ACCUMULATE"                                                           \
    }
#define DOT_KHR                                                                                    \
    {                                                                                              \
        .option = "-DDOT_KHR"                                                                      \
    }
#define DOT_KHR_MIXED                                                                              \
    {                                                                                              \
        .option = "-DDOT_KHR_MIXED", .takes_unsigned = true                                        \
    }
#define DOT_QCOM                                                                                   \
    {                                                                                              \
        .option = "-DDOT_QCOM", .takes_unsigned = true, .saturates = true                          \
    }

// Adrenos before the 750 have no instruction for two signed operands, whatever their driver says.
static inline bool needs_mixed_dot(struct gpu gpu)
{
    return gpu.family == GPU_ADRENO && gpu.generation < 750;
}
