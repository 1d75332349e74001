// A plan is plain data: buffers, programs and dispatches. Operators write it; the executor runs it.
// A failure while writing sticks in `status`, so operators need not check each step.
#pragma once

#include "daemon/base/pool.h"
#include "daemon/base/status.h"
#include "daemon/graph/tensor.h"
#include "daemon/plan/tuning.h"

enum buffer_kind {
    BUFFER_UNUSED,   // needs no memory; a kernel gets NULL
    BUFFER_SCRATCH,  // lives during a run
    BUFFER_CONSTANT, // lives as long as the plan: `data`, or what setup dispatches write
    BUFFER_SETUP,    // like a constant, but freed once the setup dispatches have run
};

struct buffer {
    enum buffer_kind kind;
    size_t size; // exact: no kernel writes or uses a byte beyond
    const void *data;
    // Scratch buffers with one owner use the allocation of that one, the largest, at different
    // times. They are not parts of one arena because a sub-buffer doubles the cost of a launch on
    // NVIDIA. Those without an owner are outputs, at `offset` in the output block.
    buffer_id owner;
    size_t offset;
};

enum arg_kind { ARG_END, ARG_READ, ARG_WRITE, ARG_UPDATE, ARG_VALUE };

struct arg {
    enum arg_kind kind;
    buffer_id buffer;
    const void *value;
    size_t size;
};

#define READS(id) ((struct arg){.kind = ARG_READ, .buffer = (id)})
#define WRITES(id) ((struct arg){.kind = ARG_WRITE, .buffer = (id)})
#define UPDATES(id) ((struct arg){.kind = ARG_UPDATE, .buffer = (id)})
// Any scalar or struct, by value. A kernel must declare the same layout.
#define VALUE(lvalue) ((struct arg){.kind = ARG_VALUE, .value = &(lvalue), .size = sizeof(lvalue)})
#define INT(number) VALUE((int32_t){(int32_t)(number)})
#define FLOAT(number) VALUE((float){(float)(number)})
#define NO_ARG ((struct arg){.kind = ARG_END})
#define ARGS(...) ((const struct arg[]){__VA_ARGS__, NO_ARG})

struct program {
    const char *source;  // a path under kernels/, such as "linear/gemm_dot.cl"
    const char *options; // for the compiler
};

// A position in plan.programs.
typedef uint32_t program_id;

struct dispatch {
    program_id program;
    const char *kernel;
    const struct arg *args; // up to ARG_END
    // An unused dimension is left 0 in `local` and set to 1 in `global`. plan_dispatch rounds
    // `global` up to whole work-groups, so kernels check their ids. Without `local`, it picks one.
    size_t global[3];
    size_t local[3];
    // The executor may run the dispatch in pieces, by global offset, so kernels take their place
    // from get_global_id alone, never get_group_id, get_num_groups or get_global_size.

    // The most instructions that one work-item can take, roughly, on the worst data. It is needed
    // where items loop: a group's time then depends on its place or its data, so that no
    // measurement of other groups vouches for it.
    int64_t work;

    // Set by the planner.
    const char *node;
    variant_id variant;
    size_t choice; // see CHOICES_PER_NODE
    bool setup;    // it depends on constants alone, and runs once, before the first run
};

struct plan_port {
    buffer_id buffer;    // scratch, unless it is empty or a constant
    buffer_id row_count; // of an output with variable rows: one uint32
};

// A node has a choice of variant for its own work, and another for the moves of data that assist
// it. Choices are numbered by the node's id, and then in that order.
enum { CHOICES_PER_NODE = 2 };

struct plan_options {
    struct tuning tuning;
    // These two are by variant, or NULL.
    const bool *preferred;      // used wherever they fit
    const char *const *faults;  // why it is disabled, if it is
    const size_t *group_limits; // by node, or NULL: where it is not 0, a lower max_group_size
    size_t max_dispatches;      // unless 0
    bool fuse;
    bool in_half;      // floats may be stored and multiplied in half
    bool share_memory; // if false, every scratch buffer is its own owner
};

struct plan {
    struct device_info device;
    struct dialect dialect;
    struct variant_table table;
    struct plan_options options;
    struct status status;
    struct pool pool;

    // What is being lowered.
    const char *node;
    variant_id variant;
    uint32_t setting; // of the variant
    size_t choice;
    uint64_t layer;

    struct buffer *buffers;
    size_t buffer_count;
    struct program *programs;
    size_t program_count;
    struct dispatch *dispatches;
    size_t dispatch_count;
    variant_id *variants; // in the order of their first use
    size_t variant_count;
    struct pick *choices; // without a variant where there was nothing to choose from
    size_t choice_count;
    bool is_tuned; // a pick of the tuning was used

    struct plan_port *inputs, *outputs; // as many as the graph has
    size_t input_count, output_count;

    // Of the block that holds the outputs and row counts, so that one transfer can fetch them all.
    size_t output_bytes;
};

struct plan *plan_new(const struct device_info *device, struct dialect dialect,
                      struct variant_table table, const struct plan_options *options);
void plan_free(struct plan *plan);

// Zeroed host memory that lasts as long as the plan. NULL if the plan has failed.
void *plan_alloc(struct plan *plan, size_t count, size_t size);

// Memory with undefined contents, for use between dispatches.
buffer_id plan_scratch(struct plan *plan, int64_t size);

// Lengthens a scratch buffer. Returns where the new bytes start, aligned for any vector.
int32_t plan_extend(struct plan *plan, buffer_id id, int64_t size);

// A constant whose bytes outlive the plan.
buffer_id plan_constant(struct plan *plan, const void *data, int64_t size);

// A zeroed constant for the caller to fill in. NULL if the plan has failed.
void *plan_table(struct plan *plan, int64_t size, buffer_id *id);

// Equal sources and options share one program, and each costs a compile: keep shapes out of them.
program_id plan_program(struct plan *plan, const char *source, const char *options_format, ...)
    __attribute__((format(printf, 3, 4)));

// At most `most` items, and on a CPU, where they run one after another, few enough to end soon.
size_t plan_group_size(const struct plan *plan, size_t most, int64_t work);

// For a variant's `settings`, if it uses the next. That gives the size of the plan's setting.
enum { GROUP_SETTINGS = 3 };
size_t plan_set_group_size(const struct plan *plan, size_t own);

// Copies the arguments. A dispatch with an empty range is left out.
void plan_dispatch(struct plan *plan, struct dispatch dispatch);
