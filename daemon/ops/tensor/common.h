// What the tensor operators share: rules for axes and rows, host fixed point, and launch shapes.
#pragma once

#include <inttypes.h>
#include <math.h>

#include "daemon/ops/rules.h"
#include "kernels/abi/tensor.h"

_Static_assert(MAX_AXES == MAX_RANK, "the kernels take every rank");

#define DTYPES_BYTES (DTYPES_QASYMM8 | DTYPE_BIT(U8) | DTYPE_BIT(S8))
#define DTYPES_REAL (DTYPES_QASYMM8 | DTYPE_BIT(F32))
#define DTYPES_WIDE (DTYPE_BIT(S32) | DTYPE_BIT(S64))
#define DTYPES_NUMBERS (DTYPE_BIT(F32) | DTYPES_BYTES | DTYPES_WIDE)
// Moving elements would part them from per-channel scales.
#define DTYPES_MOVABLE (((1U << DTYPE_END) - 1) & ~DTYPE_BIT(QSYMM8_PER_CHANNEL))

// An operator with the roles "input" and "output". Its other members follow the types.
#define SIMPLE_OP(op_name, input_dtypes, ...)                                                      \
    const struct op op_##op_name = {                                                               \
        .name = #op_name,                                                                          \
        .inputs = {{.role = "input", .dtypes = (input_dtypes), .variable_rows = true}},            \
        .outputs = {{.role = "output"}},                                                           \
        __VA_ARGS__,                                                                               \
    }
#define MAP_OP(op_name, input_dtypes, ...)                                                         \
    SIMPLE_OP(op_name, input_dtypes, .is_elementwise = true, .takes_view = elementwise_takes_view, \
              __VA_ARGS__)

static inline bool is_reshape(const struct node *node)
{
    return node->op == &op_reshape || node->op == &op_squeeze;
}

// A negative axis counts from the end.
bool read_axis(const char *name, int32_t given, const struct tensor *tensor, int *axis,
               struct status *status);
// Gives a set with one bit for each axis.
bool read_axes(const char *name, const int32_t *given, size_t count, const struct tensor *tensor,
               unsigned *axes, struct status *status);

// Passes variable rows on, which is possible only if each output row comes from that input row.
bool pass_rows(const struct tensor *input, struct tensor *output, bool keeps_rows,
               struct status *status);

// The output has the input's type, and both have a scale if that type is quantized.
bool require_rescalable(const struct tensor *input, const struct tensor *output,
                        struct status *status);

// For a function along the last axis whose 8-bit output has a fixed scale, and this zero point once
// it is seen as unsigned.
bool check_row_function(struct node *node, int steps_per_unit, int zero_point,
                        struct status *status);

// About what a chunk of a row costs, over all the passes of a kernel.
enum { ROW_CHUNK_WORK = 64 };

#define UNBOUNDED ((struct real_range){-INFINITY, INFINITY})

struct calculation {
    enum function function;
    struct real_range range; // of the result
    float alpha;             // of a leaky ReLU
};

// Defines NAME_calculation, whose members may use `node`.
#define CALCULATION(name, function, ...)                                                           \
    static struct calculation name##_calculation(const struct node *node)                          \
    {                                                                                              \
        (void)node;                                                                                \
        return (struct calculation){function, .range = __VA_ARGS__};                               \
    }

struct byte_encoding byte_encoding_of(const struct tensor *tensor);

// The host's forms of kernels/fixed_point.h, for tables.
int32_t host_multiply_high(int32_t a, int32_t b);
int32_t host_shift_right(int64_t x, int bits);
int32_t host_rescale(int32_t x, struct fixed_point rescale);

// Whether going through the tensor in a slow way costs less than one more dispatch.
bool is_cheaper_than_a_dispatch(const struct tensor *tensor, const struct plan *plan);
// For an operator's `takes_view`, where an item takes a run along the last axis.
bool suits_element_loops(const struct tensor *tensor, const struct placement *placement,
                         const struct plan *plan);
bool elementwise_takes_view(const struct node *node, const struct tensor *tensor,
                            const struct placement *placement, const struct plan *plan);

// How many neighbours one work-item takes: `on_gpu`, or enough to pay a CPU for finding its place.
int run_length(const struct plan *plan, int on_gpu);
// The same, for copies of units.
int units_per_item(const struct plan *plan, int unit);

program_id tensor_program(struct plan *plan, const char *source);
void dispatch_items(struct plan *plan, const char *source, const char *kernel, int64_t items,
                    const struct arg *args);
// The same for items that loop. `work` is that of struct dispatch.
void dispatch_loops(struct plan *plan, const char *source, const char *kernel, int64_t items,
                    int64_t work, const struct arg *args);
// Dispatches `items` reductions, each of `steps` steps and of `work` in all, shared in a team if
// items are few.
void dispatch_reduction(struct plan *plan, const char *source, const char *kernel, int64_t items,
                        int64_t steps, int64_t work, const struct arg *args);

// For the `fits` of a variant whose job is a node: by its first input.
bool reads_floats(const void *job, const struct plan *plan);
bool reads_integers(const void *job, const struct plan *plan);
