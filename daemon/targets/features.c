#include "daemon/targets/features.h"

static const char *dot_option(unsigned features)
{
    if (features & FEATURE_PTX_DP4A)
        return "-DDOT_DP4A";
    if (features & FEATURE_DOT_ARM_ACCUMULATE)
        return "-DDOT_ARM_ACCUMULATE";
    if (features & FEATURE_DOT_KHR)
        return "-DDOT_KHR";
    return features & FEATURE_DOT_ARM ? "-DDOT_ARM" : "";
}

struct dialect dialect_of(const struct device_info *device)
{
    const bool x86 = device->features & FEATURE_X86_AVX2, ptx = device->features & FEATURE_PTX_DP4A;
    return (struct dialect){
        .lanes = x86 ? 8 : 4,
        .vector_option = x86 ? "-DX86" : "",
        .scalar_option = ptx ? "-DPTX" : "",
        .dot_option = dot_option(device->features),
        .rectifies = ptx,
        .saturates = device->features & FEATURE_PTX_MMA,
        .fast_local_memory = ptx,
    };
}
