#include "daemon/ops/linear/options.h"

#include <stdio.h>

const char *dot_option(unsigned features)
{
    if (features & FEATURE_PTX_DP4A)
        return "-DDOT_DP4A";
    if (features & FEATURE_DOT_ARM_ACCUMULATE)
        return "-DDOT_ARM_ACCUMULATE";
    if (features & FEATURE_DOT_KHR)
        return "-DDOT_KHR";
    return features & FEATURE_DOT_ARM ? "-DDOT_ARM" : "";
}

struct options lane_options(const struct device_info *device, const struct linear *linear,
                            const struct stage_setup *stage, int lanes, int64_t row_length)
{
    struct options options;
    bool x86 = lanes == 8 && (device->features & FEATURE_X86_AVX2);
    const char *primitives = x86 ? " -DX86" : device->features & FEATURE_PTX_DP4A ? " -DPTX" : "";
    if (!stage) {
        snprintf(options.text, sizeof(options.text), "-DLANES=%d%s -DREAL -DHALF=%d", lanes,
                 primitives, linear->input->dtype == DTYPE_F16);
        return options;
    }
    bool large_multipliers = stage->narrow && stage->large_multipliers;
    // On x86 alignment is not worth a program of its own.
    bool aligned = stage->narrow && !x86 && row_length % lanes == 0;
    // Elsewhere it saves too little for another program.
    bool rectified = stage->narrow && stage->rectified && !large_multipliers &&
                     (device->features & FEATURE_PTX_DP4A);
    const char *saturate = "";
    if (aligned && stage->whole_range && !linear->sum && (device->features & FEATURE_PTX_MMA))
        saturate = linear->output->dtype == DTYPE_QASYMM8 ? " -DSATURATE_U8" : " -DSATURATE_S8";
    snprintf(options.text, sizeof(options.text),
             "-DLANES=%d%s -DNARROW=%d -DLARGE_MULTIPLIERS=%d -DALIGNED=%d -DRESIDUAL=%d%s%s",
             lanes, primitives, stage->narrow, large_multipliers, aligned, linear->sum != NULL,
             saturate, rectified ? " -DRECTIFIED" : "");
    return options;
}
