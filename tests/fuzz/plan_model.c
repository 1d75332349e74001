#include "tests/fuzz/plan_model.h"

#include "daemon/import/message/read.h"
#include "daemon/import/message/write.h"
#include "daemon/import/model_file.h"
#include "daemon/passes/planner.h"
#include "daemon/targets/features.h"

static void import_and_plan(const uint8_t *data, size_t size, uint32_t batch_size)
{
    static const struct graph_limits limits = {
        .tensor_bytes = 1 << 24, .nodes = 1024, .proposal_candidates = 1 << 16};
    const struct device_info device = {
        .is_cpu = batch_size == 0,
        .features = batch_size ? FEATURE_PTX_DP4A | FEATURE_PTX_MMA : 0,
        .compute_units = 4,
        .max_group_size = 512,
        .local_memory_bytes = 32 << 10,
        .buffer_alignment = 128,
    };
    const struct plan_options options = {.fuse = true, .in_half = batch_size, .share_memory = true};
    struct status status = {0};
    size_t length;
    struct graph *graph = model_import(
        data, size, &(struct import_options){.batch_size = batch_size, .open_batch_is_one = true},
        &limits, &status);
    AUTO_FREE uint8_t *bytes = graph ? graph_write(graph, 1 << 24, &length, &status) : NULL;
    graph_free(graph);
    if (!bytes) {
        if (status.code == STATUS_OK || !status.message[0])
            abort();
        return;
    }
    // What the server has accepted, the worker must too.
    if (!(graph = graph_read(bytes, length, &limits, &status)))
        abort();
    plan_free(graph_plan(graph, &device, &options, &status));
    if (status.code == STATUS_INTERNAL)
        abort();
    graph_free(graph);
}

void exercise_model(const uint8_t *data, size_t size)
{
    import_and_plan(data, size, 0);
    import_and_plan(data, size, 3);
    struct outline outline;
    model_outline(data, size, &outline);
    graph_free(outline.graph);
}
