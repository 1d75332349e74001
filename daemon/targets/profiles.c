#include "daemon/targets/profiles.h"

#include "daemon/targets/features.h"

#define MOBILE_GPU(family, generation, units, dots)                                                \
    {                                                                                              \
        .features = (dots) | FEATURE_HALF, .compute_units = (units), .max_group_size = 1024,       \
        .local_memory_bytes = 32 << 10, .buffer_alignment = 128, .gpu = {                          \
            family,                                                                                \
            generation                                                                             \
        }                                                                                          \
    }

#define CPU(cores, vectors)                                                                        \
    {                                                                                              \
        .is_cpu = true, .features = (vectors) | FEATURE_EXACT_DIVIDE, .compute_units = (cores),    \
        .max_group_size = 4096, .local_memory_bytes = 512 << 10, .buffer_alignment = 128           \
    }

// The phones' GPUs are as Mesa shows them.
const struct profile profiles[] = {
    {"mali-g610", MOBILE_GPU(GPU_MALI, 10, 4, FEATURE_DOT_KHR)},
    {"mali-g57", MOBILE_GPU(GPU_MALI, 9, 2, FEATURE_DOT_KHR)},
    {"mali-g52", MOBILE_GPU(GPU_MALI, 7, 2, FEATURE_DOT_KHR)},
    {"adreno-630", MOBILE_GPU(GPU_ADRENO, 630, 2, FEATURE_DOT_KHR)},
    {"adreno-660", MOBILE_GPU(GPU_ADRENO, 660, 3, FEATURE_DOT_KHR)},
    {"adreno-740", MOBILE_GPU(GPU_ADRENO, 740, 6, FEATURE_DOT_KHR)},
    {"adreno-750", MOBILE_GPU(GPU_ADRENO, 750, 6, FEATURE_DOT_KHR)},
    {"cortex-a76", CPU(4, FEATURE_NEON | FEATURE_NEON_DOT)},
    {"cortex-a53", CPU(4, FEATURE_NEON)},
    {"h100",
     {.features = FEATURE_PTX_DP4A | FEATURE_PTX_MMA | FEATURE_EXACT_DIVIDE,
      .compute_units = 132,
      .max_group_size = 1024,
      .local_memory_bytes = 48 << 10,
      .buffer_alignment = 512}},
    {"x86-avx2", CPU(2, FEATURE_X86_AVX2)},
    {0},
};
