#include "daemon/print_plan.h"

#include <stdio.h>
#include <string.h>

#include "daemon/base/files.h"
#include "daemon/base/log.h"
#include "daemon/base/text.h"
#include "daemon/import/message/read.h"
#include "daemon/import/message/write.h"
#include "daemon/import/model_file.h"
#include "daemon/import/tflite/formats.h"
#include "daemon/passes/planner.h"
#include "daemon/targets/profiles.h"
#include "daemon/targets/table.h"

// The daemon's configured limits are not those of the device in question.
static const struct graph_limits LIMITS = {
    .tensor_bytes = INT32_MAX, .nodes = 1 << 20, .proposal_candidates = 1 << 26};

static const struct device_info *find_device(const char *name, struct status *status)
{
    char names[256] = "";
    size_t length = 0;
    for (const struct profile *profile = profiles; profile->name; profile++) {
        if (!strcasecmp(profile->name, name))
            return &profile->device;
        length += (size_t)snprintf(names + length, sizeof(names) - length, "%s%s",
                                   length ? ", " : "", profile->name);
    }
    status_set(status, STATUS_PARAM, "--as is '%s'; it must be one of %s", name, names);
    return NULL;
}

// A model takes the way that it would to a worker.
static struct graph *read_model(const uint8_t *bytes, size_t size, struct status *status)
{
    struct graph *imported = model_import(
        bytes, size, &(struct import_options){.open_batch_is_one = true}, &LIMITS, status);
    AUTO_FREE uint8_t *written = imported ? graph_write(imported, INT32_MAX, &size, status) : NULL;
    graph_free(imported);
    return written ? graph_read(written, size, &LIMITS, status) : NULL;
}

// A serialized graph has no mark of its own, so it is what is not a model and yet decodes.
static struct graph *read_either(const uint8_t *bytes, size_t size, struct status *status)
{
    struct status as_graph;
    struct graph *graph = read_model(bytes, size, status);
    if (graph || is_model_file(bytes, size))
        return graph;
    graph = graph_read(bytes, size, &LIMITS, &as_graph);
    if (!graph && as_graph.code != STATUS_PROTOCOL && !describe_other_format(bytes, size))
        *status = as_graph;
    return graph;
}

static void print_dispatch(const struct plan *plan, const struct dispatch *dispatch)
{
    char node[640];
    snprintf(node, sizeof(node), "%s", dispatch->node);
    text_make_printable(node, '?');
    const size_t *global = dispatch->global, *local = dispatch->local;
    printf("%s\t%s\t%s\t%zux%zux%zu\t%zux%zux%zu\t%s\t%s\n", node, dispatch->kernel,
           variants[dispatch->variant]->name, global[0], global[1], global[2], local[0], local[1],
           local[2], plan->programs[dispatch->program].options,
           plan->programs[dispatch->program].source);
}

static bool print_file(const char *path, const struct device_info *device, bool with_setup,
                       bool in_half, struct status *status)
{
    size_t size;
    AUTO_FREE uint8_t *bytes = read_file(path, INT32_MAX, &size);
    if (!bytes)
        return status_fail(status, STATUS_MODEL, "cannot read it: %m");
    const struct plan_options options = {.fuse = true, .in_half = in_half, .share_memory = true};
    struct graph *graph = read_either(bytes, size, status);
    struct plan *plan = graph ? graph_plan(graph, device, &options, status) : NULL;
    for (size_t i = 0; plan && i < plan->dispatch_count; i++)
        if (with_setup || !plan->dispatches[i].setup)
            print_dispatch(plan, &plan->dispatches[i]);
    const bool planned = plan;
    plan_free(plan);
    graph_free(graph);
    return planned;
}

int print_plan(const char *path, const char *device_name, bool with_setup, bool in_half)
{
    struct status status;
    const struct device_info *device = find_device(device_name, &status);
    if (device && print_file(path, device, with_setup, in_half, &status))
        return EXIT_SUCCESS;
    if (device)
        status_prefix(&status, "%s: ", path);
    log_error("%s", status.message);
    return EXIT_FAILURE;
}
