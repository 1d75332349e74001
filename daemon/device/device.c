#include "daemon/device/device.h"

#include "daemon/base/util.h"
#include "daemon/device/driver_cache.h"
#include "daemon/device/worker.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

// From extensions that older headers lack.
enum {
    QUERY_COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    QUERY_COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    QUERY_DOT_PRODUCT_CAPABILITIES_KHR = 0x1073,
    DOT_PRODUCT_TAKES_VECTORS_KHR = 1 << 1,
};

static const char NO_DEVICE_ADVICE[] =
    "no OpenCL device was found. Install the GPU's OpenCL driver, which puts a file in "
    "/etc/OpenCL/vendors, or PoCL to run on the CPU (apt install pocl-opencl-icd). With a driver "
    "installed, check that this user may open the GPU: /dev/mali0 needs the group video, and "
    "/dev/dri/renderD* the group render";

// The value of a fixed-size property, or 0 if the driver does not know it.
#define DEVICE_VALUE(type, id, query)                                                              \
    ({                                                                                             \
        type value_ = 0;                                                                           \
        clGetDeviceInfo(id, query, sizeof(value_), &value_, NULL);                                 \
        value_;                                                                                    \
    })

static const char *device_text(struct pool *pool, cl_device_id id, cl_device_info query)
{
    size_t size = 0;
    clGetDeviceInfo(id, query, 0, NULL, &size);
    char *text = pool_alloc(pool, size + 1, 1);
    return text && clGetDeviceInfo(id, query, size, text, NULL) == CL_SUCCESS ? text : "";
}

static const char *platform_text(struct pool *pool, cl_platform_id id, cl_platform_info query)
{
    enum { SIZE = 1024 };
    char *text = pool_alloc(pool, SIZE + 1, 1);
    return text && clGetPlatformInfo(id, query, SIZE, text, NULL) == CL_SUCCESS ? text : "";
}

static const char *type_name(cl_device_id id)
{
    cl_device_type type = DEVICE_VALUE(cl_device_type, id, CL_DEVICE_TYPE);
    if (type & CL_DEVICE_TYPE_GPU)
        return "gpu";
    return type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

static size_t find_devices(struct pool *pool, struct device found[MAX_DEVICES])
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return 0;
    unsigned count = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint id_count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &id_count))
            continue;
        for (cl_uint d = 0; d < id_count && count < MAX_DEVICES; d++, count++)
            found[count] = (struct device){
                .platform_id = platforms[p],
                .id = ids[d],
                .index = count,
                .name = device_text(pool, ids[d], CL_DEVICE_NAME),
                .platform = platform_text(pool, platforms[p], CL_PLATFORM_NAME),
                .driver = device_text(pool, ids[d], CL_DRIVER_VERSION),
                .type = type_name(ids[d]),
            };
    }
    return count;
}

static bool is_pocl(const struct device *device)
{
    return strcmp(device->platform, "Portable Computing Language") == 0;
}

static bool matches(const struct device *device, const char *selector)
{
    if (!*selector || !strcasecmp(selector, "auto"))
        return true;
    if (!strcasecmp(selector, "gpu") || !strcasecmp(selector, "cpu") ||
        !strcasecmp(selector, "accelerator"))
        return !strcasecmp(selector, device->type);
    // A longer number is part of a name, such as "Adreno 640".
    if (strlen(selector) <= 2 && !selector[strspn(selector, "0123456789")])
        return strtoul(selector, NULL, 10) == device->index;
    return strcasestr(device->name, selector) || strcasestr(device->platform, selector) ||
           (is_pocl(device) && !strcasecmp(selector, "pocl"));
}

// Higher is better; 0 cannot run the kernels.
static int rank(const struct device *device)
{
    char version[256] = "";
    clGetDeviceInfo(device->id, CL_DEVICE_VERSION, sizeof(version), version, NULL);
    if (!DEVICE_VALUE(cl_bool, device->id, CL_DEVICE_AVAILABLE) ||
        !DEVICE_VALUE(cl_bool, device->id, CL_DEVICE_COMPILER_AVAILABLE) ||
        !strncmp(version, "OpenCL 1.0", 10) || !strncmp(version, "OpenCL 1.1", 10))
        return 0;
    if (!strcmp(device->type, "cpu"))
        return is_pocl(device) ? 2 : 1;
    return strcmp(device->type, "gpu") == 0 ? 4 : 3;
}

static const struct device *choose(const struct device *found, size_t count, const char *selector)
{
    const struct device *best = NULL;
    for (size_t i = 0; i < count; i++)
        if (matches(&found[i], selector) && rank(&found[i]) > (best ? rank(best) : 0))
            best = &found[i];
    return best;
}

static bool has_extension(const struct device *device, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = device->extensions; (at = strstr(at, name)); at += length)
        if ((at == device->extensions || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static unsigned x86_features(const struct device *device)
{
    unsigned features = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        features |= FEATURE_X86_AVX2;
    // PoCL names the device after the target that it compiles for.
    if (__builtin_cpu_supports("avx512bw") && strstr(device->name, "avx512"))
        features |=
            FEATURE_X86_AVX512 | (__builtin_cpu_supports("avx512vnni") ? FEATURE_X86_VNNI : 0);
#else
    (void)device;
#endif
    return features;
}

static unsigned find_features(const struct device *device)
{
    cl_device_id id = device->id;
    unsigned features = 0;
    if (has_extension(device, "cl_khr_integer_dot_product") &&
        DEVICE_VALUE(cl_bitfield, id, QUERY_DOT_PRODUCT_CAPABILITIES_KHR) &
            DOT_PRODUCT_TAKES_VECTORS_KHR)
        features |= FEATURE_DOT_KHR;
    if (has_extension(device, "cl_arm_integer_dot_product_int8"))
        features |= FEATURE_DOT_ARM;
    if (has_extension(device, "cl_arm_integer_dot_product_accumulate_int8"))
        features |= FEATURE_DOT_ARM_ACCUMULATE;
    if (has_extension(device, "cl_nv_device_attribute_query")) {
        cl_uint capability = 10 * DEVICE_VALUE(cl_uint, id, QUERY_COMPUTE_CAPABILITY_MAJOR_NV) +
                             DEVICE_VALUE(cl_uint, id, QUERY_COMPUTE_CAPABILITY_MINOR_NV);
        features |= capability >= 61 ? FEATURE_PTX_DP4A : 0;
        features |= capability >= 80 ? FEATURE_PTX_MMA : 0;
    }
    if (is_pocl(device) && !strcmp(device->type, "cpu"))
        features |= x86_features(device);
    if (DEVICE_VALUE(cl_device_fp_config, id, CL_DEVICE_SINGLE_FP_CONFIG) &
        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        features |= FEATURE_EXACT_DIVIDE;
    return features;
}

static void describe(struct device *device)
{
    cl_device_id id = device->id;
    struct pool *pool = &device->pool;
    device->extensions = device_text(pool, id, CL_DEVICE_EXTENSIONS);
    device->identity =
        pool_printf(pool, "%s\n%s\n%s\n%s\n%s\n%s", device->platform,
                    platform_text(pool, device->platform_id, CL_PLATFORM_VERSION), device->name,
                    device_text(pool, id, CL_DEVICE_VERSION), device->driver, device->extensions);
    device->memory_bytes = DEVICE_VALUE(cl_ulong, id, CL_DEVICE_GLOBAL_MEM_SIZE);
    device->info = (struct device_info){
        .is_cpu = strcmp(device->type, "cpu") == 0,
        .features = find_features(device),
        .compute_units = max64(DEVICE_VALUE(cl_uint, id, CL_DEVICE_MAX_COMPUTE_UNITS), 1),
        .max_group_size = DEVICE_VALUE(size_t, id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .local_memory_bytes = DEVICE_VALUE(cl_ulong, id, CL_DEVICE_LOCAL_MEM_SIZE),
        .buffer_alignment =
            max64(DEVICE_VALUE(cl_uint, id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 128),
    };
    bool nvidia = has_extension(device, "cl_nv_device_attribute_query");
    device->compiler_stalls_runs = is_pocl(device);
    device->miscounts_launches = is_pocl(device);
    device->maps_in_place = is_pocl(device) && device->info.is_cpu;
    device->slow_callbacks = nvidia;
    device->pins_host_memory = nvidia;
    device->fits_required_groups = nvidia;
    if (has_extension(device, "cl_nv_create_buffer"))
        device->create_host_buffer = (create_buffer_nv *)clGetExtensionFunctionAddressForPlatform(
            device->platform_id, "clCreateBufferNV");
}

static void explain_no_match(struct pool *pool, const struct device *found, size_t count,
                             const char *selector, struct status *status)
{
    const char *list = "";
    for (size_t i = 0; i < count && list; i++)
        list = pool_printf(pool, "%s%s%zu: %s (%s, %s%s)", list, i ? "; " : "", i, found[i].name,
                           found[i].type, found[i].platform,
                           rank(&found[i]) ? "" : ", without OpenCL 1.2 and a compiler");
    status_set(status, STATUS_NO_DEVICE, "no usable OpenCL device matches '%s'. The devices are %s",
               *selector ? selector : "auto", list ? list : "not known");
}

bool device_open(struct device *device, const char *selector, struct status *status)
{
    struct pool pool = {0};
    struct device found[MAX_DEVICES];
    size_t count = find_devices(&pool, found);
    const struct device *chosen = choose(found, count, selector);
    if (!chosen) {
        if (count)
            explain_no_match(&pool, found, count, selector, status);
        else
            status_set(status, STATUS_NO_DEVICE, "%s", NO_DEVICE_ADVICE);
        pool_free(&pool);
        return false;
    }
    *device = *chosen;
    device->pool = pool;
    describe(device);

    cl_int error = CL_OUT_OF_HOST_MEMORY;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform_id, 0};
    if (device->identity)
        device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
    if (opencl_check(error, "create a context", status))
        return true;
    status->code = STATUS_NO_DEVICE;
    status_prefix(status, "%s: ", device->name);
    device_close(device);
    return false;
}

void device_close(struct device *device)
{
    if (device->context)
        clReleaseContext(device->context);
    pool_free(&device->pool);
    *device = (struct device){0};
}

cl_command_queue device_new_queue(const struct device *device, struct status *status)
{
    cl_int error;
    cl_command_queue queue = opencl_track(
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &error));
    return opencl_check(error, "create a command queue", status) ? queue : NULL;
}

int device_list(void)
{
    CLEANUP(driver_cache_close) struct driver_cache scratch = {0};
    driver_cache_open(&scratch, NULL);
    CLEANUP(pool_free) struct pool pool = {0};
    struct device found[MAX_DEVICES];
    size_t count = find_devices(&pool, found);
    if (!count) {
        fprintf(stderr, "armcld: %s\n", NO_DEVICE_ADVICE);
        return EXIT_FAILURE;
    }
    const struct device *preferred = choose(found, count, "");
    for (const struct device *device = found; device < found + count; device++)
        printf("%u: %s (%s), %s, driver %s%s%s\n", device->index, device->name, device->type,
               device->platform, device->driver, device == preferred ? " [default]" : "",
               rank(device) ? "" : " [unusable: needs OpenCL 1.2 and a compiler]");
    return EXIT_SUCCESS;
}
