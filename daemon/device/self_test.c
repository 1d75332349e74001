#include "daemon/device/self_test.h"

#include <string.h>

#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/device/known_answers.h"
#include "daemon/device/run.h"

enum verdict { UNTESTED, PASSED, FAILED };
enum { MAX_OUTPUT_BYTES = 2048 };

static const struct graph_limits LIMITS = {
    .tensor_bytes = 1 << 20, .nodes = 16, .proposal_candidates = 1 << 20};

static _Atomic enum verdict verdicts[MAX_VARIANTS];
static pthread_mutex_t locks[MAX_VARIANTS] = {[0 ... MAX_VARIANTS - 1] = PTHREAD_MUTEX_INITIALIZER};

bool self_test_disabled(size_t variant)
{
    return verdicts[variant] == FAILED;
}

static bool plan_uses(const struct plan *plan, const struct variant *variant)
{
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i] == variant)
            return true;
    return false;
}

// It bypasses the scheduler: the graph is tiny.
static bool run_to_end(struct run *run, struct workbench bench, struct status *status)
{
    struct slice slice;
    cl_int error = CL_SUCCESS;
    board_note(bench.slot, run->graph->id);
    while (!error && !run_is_enqueued(run)) {
        error = slice_enqueue(&slice, run, bench.queue, 1e6);
        if (!error) {
            error = clFinish(bench.queue);
            slice_finish(&slice);
        }
    }
    board_clear(bench.slot);
    if (!error)
        run_deliver(run);
    return opencl_check(error, "run it", status);
}

static bool gives_answer(struct prepared *graph, const struct known_answer *known,
                         struct workbench bench, struct status *status)
{
    char outputs[MAX_PORTS][MAX_OUTPUT_BYTES];
    void *ports[MAX_PORTS];
    uint32_t rows[MAX_PORTS];
    for (size_t i = 0; i < graph->output_count; i++) {
        if (i == MAX_PORTS || graph->outputs[i].size > MAX_OUTPUT_BYTES)
            return status_fail(status, STATUS_LIMIT, "the test's outputs are too large");
        ports[i] = outputs[i];
    }
    struct run run = {.graph = graph, .instance = graph->idle, .ports = ports, .rows = rows};
    if (!run_to_end(&run, bench, status))
        return false;
    size_t at = 0;
    for (size_t i = 0; i < graph->output_count; i++) {
        size_t size = run_output_bytes(&run, i);
        if (size > known->answer_size - at || memcmp(outputs[i], known->answer + at, size) != 0)
            return status_fail(status, STATUS_INTERNAL, "output %zu is wrong", i);
        at += size;
    }
    return at == known->answer_size || status_fail(status, STATUS_INTERNAL, "rows are missing");
}

static struct cache_key pass_key(const struct programs *programs, const struct plan *plan,
                                 const struct variant *variant)
{
    struct cache_key key = CACHE_KEY("passed", PACKAGE_VERSION, variant->name);
    for (size_t i = 0; i < plan->program_count; i++) {
        struct cache_key program = programs_key(programs, &plan->programs[i]);
        for (size_t byte = 0; byte < sizeof(key.bytes); byte++)
            key.bytes[byte] ^= program.bytes[byte];
    }
    return key;
}

// Leaves the graph in `test`.
static const struct known_answer *find_answer(struct preparation *test,
                                              const struct variant *variant, struct cache_key *key,
                                              struct status *status)
{
    for (const struct known_answer *known = known_answers; known->op; known++) {
        if (strcmp(known->op, variant->op) != 0)
            continue;
        preparation_free(test);
        test->graph = graph_load(known->graph, known->graph_size, &LIMITS, status);
        struct plan *plan = test->graph ? graph_plan(test->graph, &test->programs->device->info,
                                                     &test->options, status)
                                        : NULL;
        if (!plan)
            return NULL;
        bool fits = plan_uses(plan, variant);
        *key = pass_key(test->programs, plan, variant);
        plan_free(plan);
        if (fits)
            return known;
    }
    status_set(status, STATUS_INTERNAL, "no known answer fits it");
    return NULL;
}

static bool passes(const struct preparation *means, const struct variant *variant, bool afresh,
                   struct status *status)
{
    CLEANUP(preparation_free)
    struct preparation test = {
        .id = means->id,
        .programs = means->programs,
        .options = {.preferred_variants = {&variant->name, 1}, .fuse = true, .share_memory = true},
        .max_device_bytes = UINT64_MAX,
        .progress = {means->progress.alive, NULL, means->progress.context},
        .bench = means->bench,
    };
    struct cache_key key;
    const struct known_answer *known = find_answer(&test, variant, &key, status);
    if (!known)
        return false;
    size_t size;
    AUTO_FREE void *earlier_pass = afresh ? NULL : cache_load(test.programs->cache, key, &size);
    if (earlier_pass)
        return true;
    if (!prepare_plan(&test, status))
        return false;
    if (!plan_uses(test.plan, variant))
        return status_fail(status, STATUS_UNSUPPORTED, "its work-groups are too large");
    struct prepared *graph = prepare_finish(&test, status);
    bool right = graph && gives_answer(graph, known, test.bench, status);
    prepared_free(graph, test.bench.queue);
    if (right)
        cache_store(test.programs->cache, key, "", 0);
    else
        cache_remove(test.programs->cache, key);
    return right;
}

// False if memory ran out, which says nothing about the variant.
static bool judge(const struct preparation *means, size_t index, bool afresh, struct status *status)
{
    const struct variant *variant = op_variant_at(index);
    struct status fault = {0};
    pthread_mutex_lock(&locks[index]);
    if (afresh || verdicts[index] == UNTESTED) {
        if (passes(means, variant, afresh, &fault)) {
            verdicts[index] = PASSED;
        } else if (fault.code != STATUS_OUT_OF_MEMORY) {
            verdicts[index] = FAILED;
            log_warning("the kernel variant %s failed its known-answer test and is disabled: %s",
                        variant->name, fault.message);
        }
    }
    pthread_mutex_unlock(&locks[index]);
    if (fault.code == STATUS_OUT_OF_MEMORY)
        *status = fault;
    return fault.code != STATUS_OUT_OF_MEMORY;
}

bool self_test_plan(struct preparation *preparation, struct status *status)
{
    for (;;) {
        size_t count = 0;
        for (size_t i = 0; i < MAX_VARIANTS; i++)
            if (self_test_disabled(i))
                preparation->disabled[count++] = op_variant_at(i)->name;
        preparation->options.disabled_variants = (struct name_list){preparation->disabled, count};
        // A variant that does not build is disabled too.
        bool built = prepare_plan(preparation, status), all_passed = true;
        for (size_t i = 0; preparation->built && i < MAX_VARIANTS && op_variant_at(i); i++) {
            if (!plan_uses(preparation->plan, op_variant_at(i)))
                continue;
            if (!judge(preparation, i, false, status))
                return false;
            all_passed &= !self_test_disabled(i);
        }
        if (all_passed)
            return built;
    }
}

bool self_test_all(const struct preparation *means, struct status *status)
{
    for (size_t i = 0; i < MAX_VARIANTS && op_variant_at(i); i++)
        if (variant_runs_on(op_variant_at(i), &means->programs->device->info) &&
            !judge(means, i, true, status))
            return false;
    return true;
}
