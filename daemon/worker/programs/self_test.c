#include "daemon/worker/programs/self_test.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/base/log.h"
#include "daemon/worker/programs/exam.h"
#include "daemon/worker/programs/known_graph.h"

// What is known of one variant. Its lock is let go while a question is asked, since that may take a
// build or a wait for the device, and others may need only what has passed already.
static struct record {
    pthread_mutex_t lock;
    struct exam exam;
    bool is_drawn_up;
    _Atomic bool disabled;
    bool only_unbuilt; // it never gave a wrong answer
    char *fault;       // its first; written once, before `disabled`
} records[VARIANT_END] = {[0 ... VARIANT_END - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

// One variant being tested. The functions that take it give false only if memory ran out or the
// order was stopped, which says nothing about the variant.
struct sitting {
    const struct preparation *means;
    variant_id variant;
    struct record *record;
    bool afresh; // whatever is cached
    struct status *status;
};

bool self_test_disabled(variant_id variant)
{
    return records[variant].disabled;
}

static bool plan_uses(const struct plan *plan, variant_id variant)
{
    for (size_t i = 0; i < plan->variant_count; i++)
        if (plan->variants[i] == variant)
            return true;
    return false;
}

static struct cache_key pass_key(const struct sitting *sitting, const struct question *question)
{
    const struct known_answer *known = question->known;
    uint64_t digest = XXH64(known->graph, known->graph_size, known->digest);
    for (size_t i = 0; i < question->build_count; i++) {
        const struct cache_key program =
            library_key(sitting->means->library, &question->builds[i].program);
        digest = XXH64(&program, sizeof(program), digest);
    }
    char text[17];
    snprintf(text, sizeof(text), "%016" PRIx64, digest);
    return CACHE_KEY("passed", PACKAGE_VERSION, variants[sitting->variant]->name, text);
}

static void disable(const struct sitting *sitting, const struct status *fault, bool only_unbuilt)
{
    struct record *record = sitting->record;
    if (!record->fault)
        record->fault = strdup(fault->message);
    record->only_unbuilt = only_unbuilt && (!record->disabled || record->only_unbuilt);
    record->disabled = true;
    log_warning("the kernel variant %s failed its known-answer test and is disabled: %s",
                variants[sitting->variant]->name, fault->message);
}

static void name_kernels(const struct question *question, struct status *fault)
{
    for (size_t i = question->build_count; i-- > 0;)
        status_prefix(fault, "%s%s", question->builds[i].kernel,
                      i + 1 == question->build_count ? ": " : ", ");
    status_prefix(fault, "the kernel%s ", question->build_count > 1 ? "s" : "");
}

static bool plan_with_passed(struct preparation *preparation, variant_id under_test,
                             struct status *status);

// NOLINTBEGIN(misc-no-recursion): a question may need other variants, whose own questions need none
static bool answers(const struct sitting *sitting, const struct question *question, bool *was_built,
                    struct status *fault)
{
    const struct preparation *means = sitting->means;
    CLEANUP(preparation_free)
    struct preparation test = {
        .id = means->id,
        .library = means->library,
        .device = known_device(question->known, means->library->device->info),
        .options = {.preferred = test.preferred,
                    .fuse = true,
                    .in_half = question->known->in_half,
                    .share_memory = true},
        .max_device_bytes = UINT64_MAX,
        .progress = means->progress,
        .bench = means->bench,
        .graph = known_graph(question->known, fault),
    };
    test.progress.report = NULL;
    test.preferred[sitting->variant] = true;
    if (!test.graph || !plan_with_passed(&test, sitting->variant, fault))
        return false;
    *was_built = true;
    if (!plan_uses(test.plan, sitting->variant))
        return status_fail(fault, STATUS_UNSUPPORTED, "its work-groups are too large");
    // Later runs find other things than zeros in their memory, so the test must too. But zeros come
    // first: a kernel that loses work would leave the next one wild indices, and end the worker.
    bool right = true;
    for (; right && test.bench.fresh_byte <= 1; test.bench.fresh_byte++) {
        struct resident *resident = preparation_install(&test, fault);
        right = resident &&
                gives_known_answer(resident, test.graph, question->known, test.bench, fault);
        resident_uninstall(resident, test.bench.queue);
    }
    return right;
}

static bool ask(const struct sitting *sitting, struct question *question)
{
    if (question->verdict != UNASKED)
        return true;
    struct cache *cache = sitting->means->library->cache;
    const struct cache_key key = pass_key(sitting, question);
    size_t size;
    AUTO_FREE void *earlier_pass = sitting->afresh ? NULL : cache_load(cache, key, &size);
    struct status fault = {0};
    bool was_built = false;
    pthread_mutex_unlock(&sitting->record->lock);
    const bool is_right = earlier_pass || answers(sitting, question, &was_built, &fault);
    pthread_mutex_lock(&sitting->record->lock);
    if (is_right) {
        question->verdict = RIGHT;
        if (!earlier_pass)
            cache_store(cache, key, "", 0);
        return true;
    }
    if (fault.code == STATUS_OUT_OF_MEMORY || fault.code == STATUS_CANCELLED) {
        *sitting->status = fault;
        return false;
    }
    question->verdict = was_built ? WRONG : UNASKED;
    cache_remove(cache, key);
    name_kernels(question, &fault);
    disable(sitting, &fault, !was_built);
    return true;
}

static bool cover(const struct sitting *sitting, const struct kernel_build *build, coverage wanted)
{
    const struct exam *exam = &sitting->record->exam;
    for (const struct question *picked;
         !sitting->record->disabled && (picked = exam_pick(exam, build, &wanted));)
        for (size_t i = 0; i < exam->question_count && !sitting->record->disabled; i++)
            if (questions_share_programs(picked, &exam->questions[i]) &&
                !ask(sitting, &exam->questions[i]))
                return false;
    if ((wanted & KERNEL_ONLY) && !sitting->record->disabled) {
        struct status fault;
        status_set(&fault, STATUS_INTERNAL, "no known answer reaches the kernel %s", build->kernel);
        disable(sitting, &fault, false);
    }
    return true;
}

// The caller unlocks the record, after a failure too.
static bool begin(const struct sitting *sitting)
{
    struct record *record = sitting->record;
    pthread_mutex_lock(&record->lock);
    if (!record->is_drawn_up)
        record->is_drawn_up = exam_draw_up(&record->exam, sitting->variant,
                                           &sitting->means->library->device->info, sitting->status);
    return record->is_drawn_up;
}

static bool same_build(const struct dispatch *a, const struct dispatch *b)
{
    return a->variant == b->variant && a->program == b->program && !strcmp(a->kernel, b->kernel);
}

// From the last dispatch back, so that a kernel that only packs for a later one is covered with it.
static bool test_dispatches(const struct preparation *preparation, variant_id under_test,
                            struct status *status)
{
    const struct plan *plan = preparation->plan;
    AUTO_FREE const struct dispatch **seen =
        calloc(plan->dispatch_count + 1, sizeof(struct dispatch *));
    if (!seen)
        return status_out_of_memory(status);
    for (size_t i = plan->dispatch_count; i-- > 0;) {
        const struct dispatch *dispatch = &plan->dispatches[i], **twin = seen;
        while (*twin && !same_build(*twin, dispatch))
            twin++;
        if (*twin || dispatch->variant == under_test)
            continue;
        *twin = dispatch;
        const struct sitting sitting = {preparation, dispatch->variant, &records[dispatch->variant],
                                        false, status};
        const struct kernel_build build = {dispatch->kernel, plan->programs[dispatch->program]};
        const bool tested = begin(&sitting) && cover(&sitting, &build, KERNEL_AND_OPTIONS);
        pthread_mutex_unlock(&sitting.record->lock);
        if (!tested)
            return false;
    }
    return true;
}

static bool plan_with_passed(struct preparation *preparation, variant_id under_test,
                             struct status *status)
{
    preparation->options.faults = preparation->faults;
    for (;;) {
        for (variant_id id = 1; id < VARIANT_END; id++)
            preparation->faults[id] =
                id != under_test && self_test_disabled(id) ? records[id].fault ?: "" : NULL;
        // A variant that does not build is disabled too.
        const bool built = preparation_plan(preparation, status);
        if (!preparation->built ||
            (!built && (status->code == STATUS_CANCELLED || status->code == STATUS_OUT_OF_MEMORY)))
            return false;
        if (!test_dispatches(preparation, under_test, status))
            return false;
        bool all_passed = true;
        for (variant_id id = 1; id < VARIANT_END; id++)
            all_passed &=
                id == under_test || !self_test_disabled(id) || !plan_uses(preparation->plan, id);
        if (all_passed)
            return built;
    }
}
// NOLINTEND(misc-no-recursion)

// A build can fail for a passing cause, such as a full disk. Returns whether there was any.
static bool pardon_unbuilt(const struct preparation *preparation)
{
    bool any = false;
    for (variant_id id = 1; id < VARIANT_END; id++) {
        if (!preparation->faults[id])
            continue;
        pthread_mutex_lock(&records[id].lock);
        any |= records[id].only_unbuilt;
        records[id].disabled = records[id].disabled && !records[id].only_unbuilt;
        pthread_mutex_unlock(&records[id].lock);
    }
    return any;
}

bool self_test_plan(struct preparation *preparation, struct status *status)
{
    return plan_with_passed(preparation, NO_VARIANT, status) ||
           (status->code == STATUS_UNSUPPORTED && pardon_unbuilt(preparation) &&
            plan_with_passed(preparation, NO_VARIANT, status));
}

// Every kernel once, and all that was asked before.
static bool test_afresh(const struct sitting *sitting)
{
    const struct exam *exam = &sitting->record->exam;
    sitting->record->disabled = false;
    for (struct question *question = exam->questions;
         question < exam->questions + exam->question_count; question++) {
        const bool was_asked = question->verdict != UNASKED;
        question->verdict = UNASKED;
        if (was_asked && !ask(sitting, question))
            return false;
    }
    for (const struct question *question = exam->questions;
         question < exam->questions + exam->question_count; question++)
        for (size_t i = 0; i < question->build_count; i++)
            if (!cover(sitting, &question->builds[i], KERNEL_ONLY))
                return false;
    return true;
}

bool self_test_all(const struct preparation *means, struct status *status)
{
    for (variant_id id = 1; id < VARIANT_END; id++) {
        if (!variant_runs_on(variants[id], &means->library->device->info))
            continue;
        const struct sitting sitting = {means, id, &records[id], true, status};
        const bool tested = begin(&sitting) && test_afresh(&sitting);
        pthread_mutex_unlock(&sitting.record->lock);
        if (!tested)
            return false;
    }
    return true;
}
