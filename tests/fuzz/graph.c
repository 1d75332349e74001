// Validation, then planning for several kinds of device.
#include "daemon/graph/graph.h"
#include "tests/fuzz/mutate.h"

// Planning packs constants and tables, so it is kept to sizes that the fuzzer's memory can hold.
static const struct graph_limits widest = {INT32_MAX, 1 << 20, 1 << 26};
static const struct graph_limits modest = {1 << 24, 256, 1 << 20};

static const struct device_info devices[] = {
    {false, FEATURE_DOT_ARM, 4, 64, 16384, 128},
    {false, FEATURE_PTX_DP4A | FEATURE_PTX_MMA | FEATURE_EXACT_DIVIDE, 132, 1024, 49152, 512},
    {true, FEATURE_X86_AVX2 | FEATURE_EXACT_DIVIDE, 2, 4096, 524288, 128},
    {true, FEATURE_X86_AVX2 | FEATURE_X86_AVX512 | FEATURE_X86_VNNI, 16, 4096, 1048576, 128},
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
        REQUIRE(dispatch->program < plan->program_count);
        REQUIRE(group_size <= plan->device.max_group_size);
        for (const struct arg *arg = dispatch->args; arg->kind != ARG_END; arg++)
            REQUIRE(arg->kind == ARG_VALUE || arg->buffer < plan->buffer_count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct status status = {0};
    struct graph *graph = graph_load(data, size, &widest, &status);
    if (!graph) {
        REQUIRE(status.code != STATUS_OK && status.message[0]);
        return 0;
    }
    graph_free(graph);
    graph = graph_load(data, size, &modest, &status);
    if (!graph)
        return 0;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        const struct plan_options options = {.fuse = i > 0, .share_memory = true};
        struct plan *plan = graph_plan(graph, &devices[i], &options, &status);
        if (plan) {
            check_plan(plan);
            plan_free(plan);
        }
    }
    graph_free(graph);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    return mutate_message(&armcld__v1__graph__descriptor, data, size, max_size, seed);
}
