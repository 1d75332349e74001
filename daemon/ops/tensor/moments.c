#include "daemon/ops/tensor/moments.h"

#include "daemon/ops/tensor/reduce.h"

enum { MAX_DEPTH = 1 << 16 };

static bool fits(const void *job, const struct plan *plan)
{
    (void)plan;
    struct reduction reduction;
    return reduces_one_run(job, &reduction) && reduction.depth <= MAX_DEPTH;
}

// A CPU takes these one element at a time, and a plain mean by vectors.
static bool pays(const void *job, const struct plan *plan)
{
    return !plan->device.is_cpu ||
           is_cheaper_than_a_dispatch(((const struct node *)job)->inputs[0], plan);
}

static void lower(const void *job, struct plan *plan)
{
    const struct node *node = job;
    struct reduction reduction;
    reduces_one_run(node, &reduction);
    const struct reduce_args args = {.depth = (int)reduction.depth,
                                     .inner = (int)reduction.inner,
                                     .span = (int)reduction.depth,
                                     .parts = 1,
                                     .items = (int)tensor_elements(node->outputs[0])};
    dispatch_reduction(plan, "tensor/reduce.cl", "moments", args.items, args.depth / 4,
                       16 * reduction.depth,
                       ARGS(READS(node->inputs[0]->buffer), WRITES(node->outputs[0]->buffer),
                            WRITES(node->outputs[1]->buffer), VALUE(args)));
}

const struct variant variant_moments_floats = {
    .name = "moments.floats", .fits = fits, .pays = pays, .lower = lower};

// The nodes that it stands for have passed their checks, and given the outputs their shapes.
static bool check(struct node *node, struct status *status)
{
    (void)status;
    node->outputs[0]->rows = node->outputs[1]->rows = node->inputs[0]->rows;
    return true;
}

const struct op op_moments = {
    .name = "moments",
    .inputs = {{.role = "input", .dtypes = DTYPE_BIT(F32), .variable_rows = true}},
    .outputs = {{.role = "mean"}, {.role = "variance"}},
    .check = check,
    .family = "moments",
};
