#include "daemon/worker/driver/quirks.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "daemon/base/util.h"

struct setting {
    const char *name, *value;
    enum { FORCED, UNLESS_SET, IN_FOLDER } kind; // the last is a path under the private folder
};

struct driver {
    bool (*drives)(const struct device *device);
    struct quirks quirks;
    struct setting settings[3];
};

static bool is_pocl_cpu(const struct device *device)
{
    return device_is_pocl(device) && device->info.is_cpu;
}

static bool is_nvidia(const struct device *device)
{
    return device_has_extension(device, "cl_nv_device_attribute_query");
}

static bool is_mali(const struct device *device)
{
    return device->info.gpu.family == GPU_MALI;
}

static bool is_adreno(const struct device *device)
{
    return device->info.gpu.family == GPU_ADRENO;
}

static bool is_rusticl(const struct device *device)
{
    return !strcmp(device->platform, "rusticl");
}

// A device has the quirks of every row that drives it.
static const struct driver drivers[] = {
    {device_is_pocl,
     // From 5.0 on its default is OpenCL C 3.0, where a plain pointer is generic and an array is
     // not.
     {.build_options = "-cl-std=CL1.2", .compiler_stalls_runs = true, .miscounts_launches = true},
     {
         // 7.1 loads a value again after a barrier instead of keeping it, though the memory may
         // have changed. Any kernel with a barrier could give wrong results.
         {"POCL_PREGION_VALUE_REMAT", "0", FORCED},
         // Else it compiles a kernel again, on the way of a run, for each work-group size.
         {"POCL_WORK_GROUP_SPECIALIZATION", "0", UNLESS_SET},
         {"POCL_CACHE_DIR", "", IN_FOLDER},
     }},
    {is_pocl_cpu,
     {.allocates_late = true,
      .maps_in_place = true,
      .times_cheaply = true,
      .takes_null_buffers = true},
     {{0}}},
    {is_nvidia,
     {.compiler_stalls_runs = true,
      .slow_callbacks = true,
      .pins_host_memory = true,
      .fits_required_groups = true,
      .times_cheaply = true,
      .takes_null_buffers = true,
      .errors_stick = true},
     {
         {"CUDA_CACHE_PATH", "/" KEPT_FOLDER, IN_FOLDER},
         {"CUDA_CACHE_MAXSIZE", "33554432", FORCED},
     }},
    {is_mali, {.flush_every = 24}, {{0}}},
    {is_adreno, {.flush_every = 16}, {{0}}},
    {is_rusticl,
     {0},
     {
         // Before 26.2 Mesa hides these GPUs. The last two are named since the list replaces its
         // own.
         {"RUSTICL_ENABLE", "panfrost,freedreno,asahi,radeonsi", UNLESS_SET},
         // Its binaries are SPIR-V. The machine code is only here.
         {"MESA_SHADER_CACHE_DIR", "/" KEPT_FOLDER, IN_FOLDER},
         {"MESA_SHADER_CACHE_MAX_SIZE", "32M", FORCED},
     }},
};
_Static_assert(MAX_KEPT_BYTES == 33554432, "the driver keeps no more than is carried over");

static void apply(const struct setting *setting, const char *folder)
{
    char path[PATH_MAX];
    if (setting->kind != IN_FOLDER)
        setenv(setting->name, setting->value, setting->kind == FORCED);
    else if (folder && snprintf(path, sizeof(path), "%s%s", folder, setting->value) < PATH_MAX)
        setenv(setting->name, path, true);
}

void quirks_set_environment(const char *folder)
{
    for (const struct driver *driver = drivers; driver < drivers + COUNT_OF(drivers); driver++)
        for (size_t i = 0; i < COUNT_OF(driver->settings) && driver->settings[i].name; i++)
            apply(&driver->settings[i], folder);
}

struct quirks quirks_of(const struct device *device)
{
    struct quirks all = {.build_options = ""};
    for (const struct driver *driver = drivers; driver < drivers + COUNT_OF(drivers); driver++) {
        if (!driver->drives(device))
            continue;
        const struct quirks *own = &driver->quirks;
        all.build_options = own->build_options ?: all.build_options;
        all.compiler_stalls_runs |= own->compiler_stalls_runs;
        all.miscounts_launches |= own->miscounts_launches;
        all.allocates_late |= own->allocates_late;
        all.slow_callbacks |= own->slow_callbacks;
        all.pins_host_memory |= own->pins_host_memory;
        all.maps_in_place |= own->maps_in_place;
        all.fits_required_groups |= own->fits_required_groups;
        all.times_cheaply |= own->times_cheaply;
        all.takes_null_buffers |= own->takes_null_buffers;
        all.errors_stick |= own->errors_stick;
        all.flush_every = own->flush_every ?: all.flush_every;
    }
    return all;
}
