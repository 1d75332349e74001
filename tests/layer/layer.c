#include "tests/layer/layer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cl_icd_dispatch table;

const char *setting(const char *name)
{
    char variable[64];
    snprintf(variable, sizeof(variable), "ARMCLD_LAYER_%s", name);
    return getenv(variable);
}

bool kernel_is_named(cl_kernel kernel, const char *name)
{
    const char *part = setting(name);
    char whole[128] = "";
    if (part)
        table.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(whole), whole, NULL);
    return part && strstr(whole, part);
}

static bool path_in_folder(const char *name, char path[PATH_MAX])
{
    const char *folder = setting("FOLDER");
    return folder && snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

int open_in_folder(const char *name, int flags)
{
    char path[PATH_MAX];
    return path_in_folder(name, path) ? open(path, flags | O_CLOEXEC, 0600) : -1;
}

void note_call(const char *call)
{
    const int fd = open_in_folder("calls", O_WRONLY | O_APPEND);
    if (fd < 0)
        return;
    dprintf(fd, "%s\n", call);
    close(fd);
}

bool has_signal(const char *name)
{
    char path[PATH_MAX];
    return path_in_folder(name, path) && access(path, F_OK) == 0;
}

bool take_signal(const char *name)
{
    char path[PATH_MAX];
    return path_in_folder(name, path) && unlink(path) == 0;
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(version)))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof(version));
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    const cl_uint known = sizeof(table) / sizeof(void *);
    *num_entries_ret = num_entries < known ? num_entries : known;
    memcpy(&table, target_dispatch, *num_entries_ret * sizeof(void *));
    add_serial(&table);
    add_disguises(&table);
    add_imports(&table);
    add_guards(&table);
    add_faults(&table);
    add_spoiler(&table);
    add_clock(&table);
    add_manners(&table);
    add_counting(&table);
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
