// Validation, then planning for several kinds of device.
#include "daemon/import/message/read.h"
#include "daemon/passes/planner.h"
#include "daemon/targets/features.h"
#include "daemon/targets/profiles.h"
#include "tests/fuzz/mutate.h"

// Planning packs constants and tables, so it is kept to sizes that the fuzzer's memory can hold.
static const struct graph_limits widest = {INT32_MAX, 1 << 20, 1 << 26};
static const struct graph_limits modest = {1 << 24, 256, 1 << 20};

// Beside the profiles: small work-groups, and the widest CPU.
static const struct device_info odd_devices[] = {
    {false, FEATURE_DOT_ARM, 4, 64, 16384, 128, {GPU_MALI, 9}},
    {true, FEATURE_X86_AVX2 | FEATURE_X86_AVX512 | FEATURE_X86_VNNI, 16, 4096, 1048576, 128, {0}},
};

static void check_plan(const struct plan *plan)
{
    for (size_t i = 0; i < plan->buffer_count && plan->options.share_memory; i++) {
        const struct buffer *buffer = &plan->buffers[i];
        if (buffer->kind == BUFFER_SCRATCH && buffer->owner)
            REQUIRE(buffer->size <= plan->buffers[buffer->owner].size);
        else if (buffer->kind == BUFFER_SCRATCH)
            REQUIRE(buffer->offset + buffer->size <= plan->output_bytes);
    }
    for (size_t i = 0; i < plan->dispatch_count; i++) {
        const struct dispatch *dispatch = &plan->dispatches[i];
        size_t group_size = 1;
        for (int axis = 0; axis < 3; axis++)
            group_size *= dispatch->local[axis] ?: 1;
        REQUIRE(dispatch->variant && dispatch->choice < plan->choice_count);
        REQUIRE(dispatch->program < plan->program_count);
        REQUIRE(group_size <= plan->device.max_group_size);
        for (const struct arg *arg = dispatch->args; arg->kind != ARG_END; arg++)
            REQUIRE(arg->kind == ARG_VALUE || arg->buffer < plan->buffer_count);
    }
}

static void plan_for(const struct graph *graph, const struct device_info *device, bool fuse)
{
    struct status status;
    const struct plan_options options = {.fuse = fuse, .share_memory = true};
    struct plan *plan = graph_plan(graph, device, &options, &status);
    if (plan)
        check_plan(plan);
    else
        REQUIRE(status.code == STATUS_LIMIT); // no pass may spoil a graph
    plan_free(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct status status = {0};
    struct graph *graph = graph_read(data, size, &widest, &status);
    if (!graph) {
        REQUIRE(status.code != STATUS_OK && status.message[0]);
        return 0;
    }
    graph_free(graph);
    graph = graph_read(data, size, &modest, &status);
    if (!graph)
        return 0;
    for (const struct profile *profile = profiles; profile->name; profile++)
        plan_for(graph, &profile->device, true);
    for (size_t i = 0; i < COUNT_OF(odd_devices); i++)
        plan_for(graph, &odd_devices[i], i > 0);
    graph_free(graph);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_message(&armcld__v1__graph__descriptor, data, size, max_size, seed);
}
