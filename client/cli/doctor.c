// The command `doctor`. It loads no OpenCL driver itself: what it knows of the device, it asks the
// daemon.
#include <glob.h>
#include <grp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/file.h"
#include "client/cli/gpu_node.h"
#include "client/cli/models.h"
#include "client/cli/progress.h"
#include "client/cli/session.h"
#include "client/cli/status_json.h"
#include "client/cli/text.h"

enum verdict { GOOD, WARNING, FAULT };

static const char install_driver[] =
    "Install your GPU vendor's OpenCL driver, or 'sudo apt install pocl-opencl-icd' for the CPU.";

static int faults;

// `remedy` may be NULL.
__attribute__((format(printf, 4, 5))) static void
report(enum verdict verdict, const char *subject, const char *remedy, const char *format, ...)
{
    static const char *const words[] = {"ok", "warn", "FAIL"};
    char text[sizeof problem.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    printf("%-5s %-12s", words[verdict], subject);
    text_print_lines(stdout, text);
    putchar('\n');
    if (remedy && verdict != GOOD)
        printf("%18s%s\n", "", remedy);
    fflush(stdout);
    faults += verdict == FAULT;
}

static void check_permissions(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return;
    const struct group *group = getgrgid(about.st_gid);
    if (!S_ISSOCK(about.st_mode))
        report(FAULT, "permissions", "Remove it, or name the daemon's socket with --socket.",
               "%s is not a socket", path);
    else if (about.st_mode & S_IWOTH)
        report(WARNING, "permissions", "Give the socket mode 0660 and group armcld to limit that.",
               "every user may connect (mode %04o)", about.st_mode & 07777);
    else if (access(path, W_OK) == 0)
        report(GOOD, "permissions", NULL, "mode %04o, group %s", about.st_mode & 07777,
               group ? group->gr_name : "unknown");
}

static void check_icd_file(const char *path)
{
    CLEANUP(file_free) struct file file = {0};
    if (!file_read(&file, path)) {
        report(WARNING, "ICD files", "Make it readable by all.", "%s", problem.message);
        return;
    }
    char *library = file.bytes;
    library[strcspn(library, "\n")] = '\0';
    if (!*library || strchr(library, '\r') || (*library == '/' && access(library, R_OK) != 0))
        report(WARNING, "ICD files", "Install that driver again, or remove the file.",
               "%s names '%s', which is not a readable file", path, library);
    else
        report(GOOD, "ICD files", NULL, "%s names %s", path, library);
}

// With a working device, the daemon has found a driver in some other way.
static void check_icd_files(bool device_up)
{
    const char *vendors = getenv("OCL_ICD_VENDORS"), *libraries = getenv("OCL_ICD_FILENAMES");
    if (!vendors || !*vendors)
        vendors = "/etc/OpenCL/vendors";
    AUTO_FREE char *pattern = format_text(ends_with(vendors, ".icd") ? "%s" : "%s/*.icd", vendors);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        check_icd_file(found.gl_pathv[i]);
    if (libraries && *libraries)
        report(GOOD, "ICD files", NULL, "OCL_ICD_FILENAMES names %s", libraries);
    else if (!found.gl_pathc)
        report(device_up ? WARNING : FAULT, "ICD files", install_driver, "there is no %s", pattern);
    globfree(&found);
}

static void check_gpu_nodes(const json_t *status)
{
    glob_t found = {0};
    glob("/dev/{mali[0-9],kgsl-3d[0-9],dri/renderD*,nvidia[0-9]}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const struct diagnosis why =
            diagnose_gpu_node(found.gl_pathv[i], (pid_t)member_number(status, "pid"));
        if (why.cause)
            report(WARNING, "GPU node", why.remedy, "OpenCL does not use %s: %s", found.gl_pathv[i],
                   why.cause);
        free(why.cause);
    }
    globfree(&found);
}

static void check_extensions(const json_t *device)
{
    const json_t *extensions = json_object_get(device, "extensions");
    const char *dot_product = NULL;
    for (size_t i = 0; !dot_product && i < json_array_size(extensions); i++)
        if (strstr(json_string_value(json_array_get(extensions, i)), "dot_product"))
            dot_product = json_string_value(json_array_get(extensions, i));
    const bool needs_one = strcmp(member_text(device, "type"), "gpu") == 0 &&
                           !strstr(member_text(device, "platform"), "NVIDIA");
    if (dot_product)
        report(GOOD, "extensions", NULL, "8-bit dot products through %s", dot_product);
    else if (needs_one)
        report(WARNING, "extensions", "A newer driver may have cl_khr_integer_dot_product.",
               "no 8-bit dot product, so convolutions are slower");
    else
        report(GOOD, "extensions", NULL, "this device needs none");
}

static void check_device(const json_t *status)
{
    const json_t *device = json_object_get(status, "device");
    const bool is_cpu = strcmp(member_text(device, "type"), "cpu") == 0;
    if (!member_number(device, "up")) {
        report(FAULT, "device",
               "See the daemon's log ('journalctl -u armcld') and 'armcld --list-devices'.",
               "down: %s", member_text(device, "fault"));
        check_gpu_nodes(status);
        return;
    }
    report(is_cpu ? WARNING : GOOD, "device",
           "If there is a GPU, see whether 'armcld --list-devices' lists it.", "%s (%s), driver %s",
           member_text(device, "name"), member_text(device, "type"), member_text(device, "driver"));
    if (is_cpu)
        check_gpu_nodes(status);
    if (member_number(device, "worker_restarts"))
        report(WARNING, "device", "The daemon's log says why.",
               "the worker has restarted %llu times", member_number(device, "worker_restarts"));
    check_extensions(device);
}

static void check_cache(const json_t *cache)
{
    if (member_number(cache, "writable"))
        report(GOOD, "cache", NULL, "%s: %llu entries, %s", member_text(cache, "directory"),
               member_number(cache, "entries"), size_text(member_number(cache, "bytes")).text);
    else
        report(WARNING, "cache", "Give the daemon's user a writable --cache-dir with free space.",
               "'%s' cannot be written, so new kernels are compiled at every start",
               member_text(cache, "directory"));
}

static void check_models(const json_t *models)
{
    for (size_t i = 0; i < json_array_size(models); i++) {
        const json_t *model = json_array_get(models, i);
        const char *state = member_text(model, "state"), *fault = member_text(model, "fault");
        AUTO_FREE char *title = model_title(model);
        // Clients do not depend on a model that is only preloaded.
        const bool is_missed = *member_text(model, "name") && strcmp(state, "failed") == 0;
        if (*fault)
            report(is_missed ? FAULT : WARNING, "model",
                   "Mend the file, then run 'systemctl reload armcld'.", "%s is %s: %s", title,
                   state, fault);
        else if (member_number(model, "outdated_graphs"))
            report(WARNING, "model", "Restart their clients; the daemon's log names them.",
                   "%s has changed, but %llu graphs still use an earlier file", title,
                   member_number(model, "outdated_graphs"));
        else
            report(GOOD, "model", NULL, "%s is %s", title, state);
    }
}

static void check_kernels(const struct options *options, armcld_client *client)
{
    // With a cold cache this compiles every variant.
    if (options->timeout_s <= 0)
        armcld_set_timeout(client, ARMCLD_FOREVER);
    CLEANUP(status_close) armcld_status *result = NULL;
    json_auto_t *status =
        self_test_with_progress(options, client, &result) ? status_to_json(result) : NULL;
    if (!status) {
        report(FAULT, "self-test", "See the daemon's log.", "%s", problem.message);
        return;
    }
    const json_t *variants = json_object_get(status, "variants");
    size_t passed = 0;
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i);
        if (member_number(variant, "disabled"))
            report(FAULT, "self-test", "The daemon avoids it. Try another version of the driver.",
                   "%s fails on this driver", member_text(variant, "name"));
        else
            passed++;
    }
    report(passed == json_array_size(variants) ? GOOD : WARNING, "self-test", NULL,
           "%zu of %zu kernel variants give the known answers", passed, json_array_size(variants));
}

bool command_doctor(const struct options *options)
{
    const char *path = options->socket ? options->socket : armcld_default_socket();
    CLEANUP(client_close) armcld_client *client = NULL;
    json_auto_t *status =
        session_connect_briefly(options, &client) ? status_fetch_json(client) : NULL;
    if (status)
        report(GOOD, "socket", NULL, "armcld %s answers on %s", member_text(status, "version"),
               options->private_daemon ? "a private socket" : path);
    else
        report(FAULT, "socket",
               problem.code == ARMCLD_ERROR_TIMEOUT ? "Try 'systemctl restart armcld'." : NULL,
               "%s", problem.message);
    if (!options->private_daemon)
        check_permissions(path);

    const json_t *device = json_object_get(status, "device");
    check_icd_files(member_number(device, "up"));
    if (status)
        check_device(status);
    check_models(json_object_get(status, "models"));
    if (member_number(device, "up")) {
        check_cache(json_object_get(status, "cache"));
        check_kernels(options, client);
    }
    problem.code = ARMCLD_OK;
    return faults == 0;
}
