#include "daemon/worker/programs/exam.h"

#include <string.h>

#include "daemon/passes/planner.h"
#include "daemon/targets/table.h"
#include "daemon/worker/programs/known_graph.h"

static bool same_program(const struct program *a, const struct program *b)
{
    return !strcmp(a->source, b->source) && !strcmp(a->options, b->options);
}

static bool add_build(struct exam *exam, struct question *question, const char *kernel,
                      struct program program)
{
    for (size_t i = 0; i < question->build_count; i++)
        if (!strcmp(question->builds[i].kernel, kernel) &&
            same_program(&question->builds[i].program, &program))
            return true;
    question->builds = pool_grow(&exam->pool, question->builds, question->build_count,
                                 sizeof(struct kernel_build));
    program.options = pool_printf(&exam->pool, "%s", program.options);
    if (!question->builds || !program.options)
        return false;
    question->builds[question->build_count++] = (struct kernel_build){kernel, program};
    return true;
}

static bool add_question(struct exam *exam, variant_id variant, const struct known_answer *known,
                         const struct plan *plan)
{
    struct question question = {.known = known, .needs_others = plan->variant_count > 1};
    for (const struct dispatch *dispatch = plan->dispatches;
         dispatch < plan->dispatches + plan->dispatch_count; dispatch++)
        if (dispatch->variant == variant &&
            !add_build(exam, &question, dispatch->kernel, plan->programs[dispatch->program]))
            return false;
    if (!question.build_count)
        return true;
    exam->questions =
        pool_grow(&exam->pool, exam->questions, exam->question_count, sizeof(question));
    if (exam->questions)
        exam->questions[exam->question_count++] = question;
    return exam->questions;
}

// A variant that can be asked alone is not blamed for the faults of others.
static void drop_needless_company(struct exam *exam)
{
    size_t alone = 0;
    for (size_t i = 0; i < exam->question_count; i++)
        if (!exam->questions[i].needs_others)
            exam->questions[alone++] = exam->questions[i];
    exam->question_count = alone ?: exam->question_count;
}

bool exam_draw_up(struct exam *exam, variant_id variant, const struct device_info *device,
                  struct status *status)
{
    bool preferred[VARIANT_END] = {0};
    preferred[variant] = true;
    *exam = (struct exam){0};
    for (const struct known_answer *known = known_answers; known->family; known++) {
        if (!variant_is_of(variants[variant], known->family))
            continue;
        const struct plan_options options = {
            .preferred = preferred, .fuse = true, .in_half = known->in_half};
        struct status fault = {0};
        struct graph *graph = known_graph(known, &fault);
        const struct device_info planned_for = known_device(known, *device);
        struct plan *plan = graph ? graph_plan(graph, &planned_for, &options, &fault) : NULL;
        const bool has_room =
            plan ? add_question(exam, variant, known, plan) : fault.code != STATUS_OUT_OF_MEMORY;
        plan_free(plan);
        graph_free(graph);
        if (!has_room) {
            pool_free(&exam->pool);
            *exam = (struct exam){0};
            return status_out_of_memory(status);
        }
    }
    drop_needless_company(exam);
    return true;
}

static bool has_option(const char *options, const char *option, size_t length)
{
    for (size_t own; *(options += strspn(options, " ")); options += own) {
        own = strcspn(options, " ");
        if (own == length && !memcmp(options, option, length))
            return true;
    }
    return false;
}

static coverage coverage_by(const struct question *question, const struct kernel_build *build)
{
    coverage covered = 0;
    for (const struct kernel_build *own = question->builds;
         own < question->builds + question->build_count; own++) {
        if (strcmp(own->kernel, build->kernel) != 0 ||
            strcmp(own->program.source, build->program.source) != 0)
            continue;
        covered |= KERNEL_ONLY;
        const char *option = build->program.options;
        for (coverage bit = 2; *(option += strspn(option, " ")); bit <<= 1) {
            const size_t length = strcspn(option, " ");
            covered |= has_option(own->program.options, option, length) ? bit : 0;
            option += length;
        }
    }
    return covered;
}

static bool has_build(const struct question *question, const struct kernel_build *build)
{
    for (size_t i = 0; i < question->build_count; i++)
        if (!strcmp(question->builds[i].kernel, build->kernel) &&
            same_program(&question->builds[i].program, &build->program))
            return true;
    return false;
}

struct question *exam_pick(const struct exam *exam, const struct kernel_build *build,
                           coverage *wanted)
{
    struct question *best = NULL;
    int best_score = 0;
    for (struct question *question = exam->questions;
         question < exam->questions + exam->question_count; question++) {
        const int gain = __builtin_popcountll(coverage_by(question, build) & *wanted);
        // Among equals, the very build, and then one that needs no asking.
        const int score = gain ? 4 * gain +
                                     2 * (*wanted != KERNEL_ONLY && has_build(question, build)) +
                                     (question->verdict == RIGHT)
                               : 0;
        if (score > best_score) {
            best = question;
            best_score = score;
        }
    }
    if (best)
        *wanted &= ~coverage_by(best, build);
    return best;
}

bool questions_share_programs(const struct question *a, const struct question *b)
{
    if (a->build_count != b->build_count || a->needs_others || b->needs_others ||
        a->known->is_large || b->known->is_large)
        return a == b;
    for (size_t i = 0; i < a->build_count; i++)
        if (!has_build(b, &a->builds[i]))
            return false;
    return true;
}
