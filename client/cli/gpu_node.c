#include "client/cli/gpu_node.h"

#include <glob.h>
#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/file.h"
#include "client/cli/problem.h"

#define INSTALL_MESA "Install mesa-opencl-icd, in version 25 or later."

// By the kernel's driver. `icd` is a pattern for the file that registers its OpenCL driver.
static const struct stack {
    const char *kernel_driver, *icd, *remedy;
} stacks[] = {
    {"panfrost", "rusticl*", INSTALL_MESA},
    {"panthor", "rusticl*", INSTALL_MESA},
    {"msm", "rusticl*", INSTALL_MESA},
    {"adreno", "rusticl*", INSTALL_MESA},
    {"mali", "*[Mm]ali*", "Install the libmali of your board's vendor, and name it in mali.icd."},
    {"kgsl", "*{[Aa]dreno,qcom}*", "Install Qualcomm's OpenCL driver, and name it in adreno.icd."},
    {"nvidia", "nvidia*", "Install NVIDIA's OpenCL driver."},
};

static char *kernel_driver_of(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    AUTO_FREE char *link = format_text("/sys/class/drm/%s/device/driver", name);
    char target[PATH_MAX] = "";
    const char *last = readlink(link, target, sizeof(target) - 1) > 0 ? strrchr(target, '/') : NULL;
    return format_text("%s", last ? last + 1 : name);
}

// True too if that cannot be told.
static bool may_open(pid_t daemon, const struct stat *node)
{
    AUTO_FREE char *path = format_text("/proc/%d/status", (int)daemon);
    CLEANUP(file_free) struct file file = {0};
    const char *user = file_read(&file, path) ? strstr(file.bytes, "\nUid:") : NULL;
    const uid_t uid = user ? (uid_t)strtoul(user + strlen("\nUid:"), NULL, 10) : 0;
    if (!uid || node->st_mode & S_IWOTH || (uid == node->st_uid && node->st_mode & S_IWUSR))
        return true;
    static const char *const lists[] = {"\nGid:", "\nGroups:"};
    for (size_t i = 0; i < COUNT_OF(lists) && node->st_mode & S_IWGRP; i++) {
        char *end = strstr(file.bytes, lists[i]);
        for (const char *at = end ? end + strlen(lists[i]) : ""; *at; at = end) {
            const unsigned long gid = strtoul(at, &end, 10);
            if (end == at)
                break;
            if (gid == node->st_gid)
                return true;
        }
    }
    return false;
}

static bool is_registered(const struct stack *stack)
{
    AUTO_FREE char *pattern =
        format_text("%s/%s.icd", getenv("OCL_ICD_VENDORS") ?: "/etc/OpenCL/vendors", stack->icd);
    CLEANUP(globfree) glob_t found = {0};
    return glob(pattern, GLOB_BRACE, NULL, &found) == 0;
}

struct diagnosis diagnose_gpu_node(const char *path, pid_t daemon)
{
    struct stat node;
    if (stat(path, &node) != 0)
        return (struct diagnosis){0};
    AUTO_FREE char *driver = kernel_driver_of(path);
    const struct stack *stack = stacks;
    while (stack < stacks + COUNT_OF(stacks) &&
           strncmp(driver, stack->kernel_driver, strlen(stack->kernel_driver)) != 0)
        stack++;
    if (stack == stacks + COUNT_OF(stacks))
        return (struct diagnosis){
            format_text("armcld knows no OpenCL driver for %s", driver),
            "If it has one, install it. The manual's page on boards says more."};
    if (!is_registered(stack))
        return (struct diagnosis){format_text("no OpenCL driver for %s is registered", driver),
                                  stack->remedy};
    const struct group *group = getgrgid(node.st_gid);
    if (!may_open(daemon, &node))
        return (struct diagnosis){
            format_text("the daemon's user may not open it (group %s, mode %04o)",
                        group ? group->gr_name : "unknown", node.st_mode & 07777),
            "Add that user to the group, and restart the daemon."};
    return (struct diagnosis){
        format_text("its driver does not list it, or the daemon chose another device"),
        "See 'armcld --list-devices'. The driver may be too old, or RUSTICL_ENABLE may leave it "
        "out."};
}
