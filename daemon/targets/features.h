// What a device may have that only one target uses.
#pragma once

#include "daemon/plan/device_info.h"

enum target_feature {
    FEATURE_PTX_DP4A = FEATURE_FIRST_OF_TARGETS,        // NVIDIA, compute capability 6.1
    FEATURE_PTX_MMA = FEATURE_FIRST_OF_TARGETS << 1,    // 8.0: int8 mma.sync, ldmatrix, cp.async
    FEATURE_X86_AVX2 = FEATURE_FIRST_OF_TARGETS << 2,   // PoCL with AVX2: Clang's x86 builtins
    FEATURE_X86_AVX512 = FEATURE_FIRST_OF_TARGETS << 3, // and the kernels' target has AVX-512BW
    FEATURE_X86_VNNI = FEATURE_FIRST_OF_TARGETS << 4,   // and the CPU has AVX-512 VNNI
    FEATURE_NEON = FEATURE_FIRST_OF_TARGETS << 5,       // PoCL on arm64
    FEATURE_NEON_DOT = FEATURE_FIRST_OF_TARGETS << 6,   // and the CPU has sdot
};

struct dialect dialect_of(const struct device_info *device);
