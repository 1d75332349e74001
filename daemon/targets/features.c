#include "daemon/targets/features.h"

#include "daemon/ops/linear/dots.h"

static struct dot best_dot(const struct device_info *device)
{
    const unsigned features = device->features;
    if (features & FEATURE_PTX_DP4A)
        return (struct dot){.option = "-DDOT_DP4A"};
    if (features & FEATURE_DOT_QCOM)
        return (struct dot)DOT_QCOM;
    if (features & FEATURE_DOT_ARM_ACCUMULATE)
        return (struct dot)DOT_ARM_ACCUMULATE;
    if (features & FEATURE_DOT_KHR)
        return needs_mixed_dot(device->gpu) ? (struct dot)DOT_KHR_MIXED : (struct dot)DOT_KHR;
    return features & FEATURE_DOT_ARM ? (struct dot)DOT_ARM : (struct dot)DOT_PLAIN;
}

struct dialect dialect_of(const struct device_info *device)
{
    const bool x86 = device->features & FEATURE_X86_AVX2, ptx = device->features & FEATURE_PTX_DP4A;
    const bool is_mobile = !device->is_cpu && !ptx;
    const char *mobile_option = device->gpu.family == GPU_MALI ? "-DMOBILE -DMALI" : "-DMOBILE";
    return (struct dialect){
        .lanes = x86 ? 8 : 4,
        .float_lanes = device->features & FEATURE_X86_AVX512 ? 16
                       : x86                                 ? 8
                                                             : 4,
        .vector_option = x86 ? "-DX86" : "",
        .scalar_option = ptx         ? "-DPTX"
                         : is_mobile ? mobile_option
                                     : "",
        .dot = best_dot(device),
        .rectifies = !device->is_cpu,
        .saturates = device->features & FEATURE_PTX_MMA,
        .rounds_fma_once = x86 || ptx || device->features & FEATURE_NEON,
        .has_few_registers = is_mobile,
        .fast_local_memory = ptx,
    };
}
