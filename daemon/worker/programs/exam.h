// Which known answers a variant can be asked on a device, and which of them to ask. One kernel has
// many builds, by its compiler options. A dispatch is tested on its very build where a known answer
// has that, which also costs no further compile, and else on the few that cover its options.
#pragma once

#include "daemon/plan/plan.h"
#include "daemon/worker/programs/known_answers.h"

struct kernel_build {
    const char *kernel;
    struct program program;
};

// A known answer, as one variant computes it.
struct question {
    const struct known_answer *known;
    struct kernel_build *builds; // the variant's own
    size_t build_count;
    bool needs_others; // other variants have dispatches in it too
    enum { UNASKED, RIGHT, WRONG } verdict;
};

struct exam {
    struct pool pool;
    struct question *questions;
    size_t question_count;
};

// False if memory ran out.
bool exam_draw_up(struct exam *exam, variant_id variant, const struct device_info *device,
                  struct status *status);

// What of a build is yet to be covered: a bit for the kernel, and one for each option.
typedef uint64_t coverage;
#define KERNEL_ONLY ((coverage)1)
#define KERNEL_AND_OPTIONS (~(coverage)0)

// The question that covers the most of `wanted`, which it then takes out. NULL if none covers any.
struct question *exam_pick(const struct exam *exam, const struct kernel_build *build,
                           coverage *wanted);

// Whether they need the same programs, so that asking one more costs next to nothing.
bool questions_share_programs(const struct question *a, const struct question *b);
