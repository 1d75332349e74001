// What operators may know of the device. The worker fills it in from OpenCL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum device_feature {
    FEATURE_DOT_KHR = 1 << 0,            // cl_khr_integer_dot_product
    FEATURE_DOT_ARM = 1 << 1,            // cl_arm_integer_dot_product_int8
    FEATURE_DOT_ARM_ACCUMULATE = 1 << 2, // cl_arm_integer_dot_product_accumulate_int8
    FEATURE_PTX_DP4A = 1 << 3,           // NVIDIA, compute capability 6.1
    FEATURE_PTX_MMA = 1 << 4,            // NVIDIA, 8.0: int8 mma.sync, ldmatrix, cp.async
    FEATURE_X86_AVX2 = 1 << 5,           // PoCL on a CPU with AVX2: Clang's x86 builtins
    FEATURE_EXACT_DIVIDE = 1 << 6,       // -cl-fp32-correctly-rounded-divide-sqrt
    FEATURE_X86_AVX512 = 1 << 7,         // and the kernels' target has AVX-512BW
    FEATURE_X86_VNNI = 1 << 8,           // and the CPU has AVX-512 VNNI
};

struct device_info {
    bool is_cpu;
    unsigned features;
    unsigned compute_units;
    // No dispatch may ask for a larger work-group. A kernel's own limit can be lower than the
    // device's; the worker then lowers this and plans again.
    size_t max_group_size;
    size_t local_memory_bytes;
    size_t buffer_alignment; // of a sub-buffer, in bytes
};

// One of several ways to compute the same result.
struct variant {
    const char *name;  // "family.way", such as "gemm.dot_khr"
    const char *op;    // an operator that can use it
    unsigned features; // that it needs
    size_t group_size; // the least max_group_size that it needs
};

static inline bool variant_runs_on(const struct variant *variant, const struct device_info *device)
{
    return (device->features & variant->features) == variant->features &&
           device->max_group_size >= variant->group_size;
}
