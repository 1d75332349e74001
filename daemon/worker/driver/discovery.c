#include "daemon/worker/driver/discovery.h"

#include "daemon/base/util.h"
#include "daemon/worker/driver/probe.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64, ABSENT_BYTES = 64 };

static const char NO_DEVICE_ADVICE[] =
    "no OpenCL device was found. Install the GPU's OpenCL driver, which puts a file in "
    "/etc/OpenCL/vendors, or PoCL to run on the CPU (apt install pocl-opencl-icd). With a driver "
    "installed, check that this user may open the GPU: /dev/mali0 needs the group video, and "
    "/dev/dri/renderD* the group render";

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
           (device_is_pocl(device) && !strcasecmp(selector, "pocl"));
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
        return device_is_pocl(device) ? 2 : 1;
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
    device_probe(device);

    cl_int error = CL_OUT_OF_HOST_MEMORY;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->platform_id, 0};
    if (device->identity)
        device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &error);
    if (!error && !device->quirks.takes_null_buffers)
        device->absent = opencl_track(
            clCreateBuffer(device->context, CL_MEM_READ_WRITE, ABSENT_BYTES, NULL, &error));
    if (opencl_check(error, "create a context", status))
        return true;
    status->code = STATUS_NO_DEVICE;
    status_prefix(status, "%s: ", device->name);
    device_close(device);
    return false;
}

int devices_print(void)
{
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
