#include "daemon/worker/driver/probe.h"

#include <string.h>
#include <sys/auxv.h>

#include "daemon/base/util.h"
#include "daemon/targets/features.h"
#include "daemon/worker/driver/gpu_names.h"
#include "daemon/worker/driver/quirks.h"

// From extensions that older headers lack.
enum {
    QUERY_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    QUERY_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    QUERY_DOT_PRODUCT_CAPABILITIES_KHR = 0x1073,
    DOT_PRODUCT_TAKES_VECTORS_KHR = 1 << 1,
};

static unsigned cpu_features(const struct device *device)
{
    unsigned features = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        features |= FEATURE_X86_AVX2;
    // PoCL names the device after the target that it compiles for.
    if (__builtin_cpu_supports("avx512bw") && strstr(device->name, "avx512"))
        features |=
            FEATURE_X86_AVX512 | (__builtin_cpu_supports("avx512vnni") ? FEATURE_X86_VNNI : 0);
#elif defined(__aarch64__)
    features = FEATURE_NEON | (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? FEATURE_NEON_DOT : 0);
#endif
    (void)device;
    return features;
}

static unsigned find_features(const struct device *device)
{
    cl_device_id id = device->id;
    unsigned features = 0;
    if (device_has_extension(device, "cl_khr_integer_dot_product") &&
        DEVICE_VALUE(cl_bitfield, id, QUERY_DOT_PRODUCT_CAPABILITIES_KHR) &
            DOT_PRODUCT_TAKES_VECTORS_KHR)
        features |= FEATURE_DOT_KHR;
    if (device_has_extension(device, "cl_arm_integer_dot_product_int8"))
        features |= FEATURE_DOT_ARM;
    if (device_has_extension(device, "cl_arm_integer_dot_product_accumulate_int8"))
        features |= FEATURE_DOT_ARM_ACCUMULATE;
    if (device_has_extension(device, "cl_qcom_dot_product8"))
        features |= FEATURE_DOT_QCOM;
    if (device_has_extension(device, "cl_khr_fp16"))
        features |= FEATURE_HALF;
    if (device_has_extension(device, "cl_nv_device_attribute_query")) {
        cl_uint capability = 10 * DEVICE_VALUE(cl_uint, id, QUERY_COMPUTE_CAPABILITY_MAJOR_NV) +
                             DEVICE_VALUE(cl_uint, id, QUERY_COMPUTE_CAPABILITY_MINOR_NV);
        features |= capability >= 61 ? FEATURE_PTX_DP4A : 0;
        features |= capability >= 80 ? FEATURE_PTX_MMA : 0;
    }
    if (device_is_pocl(device) && !strcmp(device->type, "cpu"))
        features |= cpu_features(device);
    if (DEVICE_VALUE(cl_device_fp_config, id, CL_DEVICE_SINGLE_FP_CONFIG) &
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        features |= FEATURE_EXACT_DIVIDE;
    return features;
}

void device_probe(struct device *device)
{
    cl_device_id id = device->id;
    struct pool *pool = &device->pool;
    device->extensions = device_text(pool, id, CL_DEVICE_EXTENSIONS);
    device->memory_bytes = DEVICE_VALUE(cl_ulong, id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->shares_memory = DEVICE_VALUE(cl_bool, id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    device->info = (struct device_info){
        .is_cpu = strcmp(device->type, "cpu") == 0,
        .features = find_features(device),
        .compute_units = max64(DEVICE_VALUE(cl_uint, id, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .max_group_size = DEVICE_VALUE(size_t, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_memory_bytes = DEVICE_VALUE(cl_ulong, id, CL_DEVICE_LOCAL_MEM_SIZE),
        .buffer_alignment =
            max64(DEVICE_VALUE(cl_uint, id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 128),
        .gpu = gpu_named(device->name, device_text(pool, id, CL_DEVICE_VERSION)),
    };
    device->quirks = quirks_of(device);
    device->identity =
        pool_printf(pool, "%s\n%s\n%s\n%s\n%s\n%s\n%s", device->platform,
                    platform_text(pool, device->platform_id, CL_PLATFORM_VERSION), device->name,
                    device_text(pool, id, CL_DEVICE_VERSION), device->driver, device->extensions,
                    device->quirks.build_options);
    device->importer = importer_find(
        device->platform_id, device_has_extension(device, "cl_arm_import_memory_dma_buf"),
        device_has_extension(device, "cl_khr_external_memory_dma_buf"));
    if (device_has_extension(device, "cl_nv_create_buffer"))
        device->create_buffer_nv = (create_buffer_nv *)clGetExtensionFunctionAddressForPlatform(
            device->platform_id, "clCreateBufferNV");
}
