// What a lowering may know of the device. The worker fills it in from OpenCL.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum device_feature {
    FEATURE_DOT_KHR = 1 << 0,            // cl_khr_integer_dot_product
    FEATURE_DOT_ARM = 1 << 1,            // cl_arm_integer_dot_product_int8
    FEATURE_DOT_ARM_ACCUMULATE = 1 << 2, // cl_arm_integer_dot_product_accumulate_int8
    FEATURE_EXACT_DIVIDE = 1 << 3,       // -cl-fp32-correctly-rounded-divide-sqrt
    FEATURE_DOT_QCOM = 1 << 4,           // cl_qcom_dot_product8
    FEATURE_HALF = 1 << 5,               // cl_khr_fp16
    FEATURE_FIRST_OF_TARGETS = 1 << 8,   // targets/features.h has the rest
};

enum gpu_family { GPU_OTHER, GPU_MALI, GPU_ADRENO };

struct gpu {
    enum gpu_family family;
    // Of a Mali its architecture, such as 10 for the G610. Of an Adreno its number, such as 740.
    // 0 if it is not known.
    unsigned generation;
};

struct device_info {
    bool is_cpu;
    unsigned features;
    unsigned compute_units;
    // No dispatch may ask for a larger work-group. A kernel's own limit can be lower than the
    // device's; the worker then lowers this for that node and plans again.
    size_t max_group_size;
    size_t local_memory_bytes;
    size_t buffer_alignment; // of a sub-buffer, in bytes
    struct gpu gpu;
};

// A product of four bytes by four. The weights are always signed.
struct dot {
    const char *option;  // for kernels/primitives.h
    bool takes_unsigned; // inputs
    bool saturates;      // instead of wrapping
};

// How the portable kernels are best compiled for a device. An option that it lacks is "".
struct dialect {
    int lanes;                 // of the vectors that suit plain code
    int float_lanes;           // the most, for F32
    const char *vector_option; // for vectors of that width, which then need no alignment
    const char *scalar_option; // for all else in convolutions and products
    struct dot dot;            // its best
    bool rectifies;            // it gains by an output stage that is compiled for ReLU
    bool saturates;            // it clamps to 8 bits as it packs
    bool rounds_fma_once;      // its fma is in hardware, and not a product and then a sum
    bool has_few_registers;    // as a phone's GPU
    bool fast_local_memory;    // and not only a name for the cache
};
